"""Nothing leaves the machine. Each test runs in a network namespace that has only loopback."""

import os
import re
import subprocess
import sys

import pytest

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
USE_EVERYTHING = """
import re, subprocess, sys, urllib.parse, urllib.request
command, folder = [sys.executable, "-m", "lookalike"], sys.argv[1]
subprocess.run([*command, "index", folder], check=True)
subprocess.run([*command, "search", folder, sys.argv[2], folder + "/cat.jpg"], check=True)
serve = [*command, "serve", folder, "--no-browser"]
server = subprocess.Popen(serve, stderr=subprocess.PIPE, text=True)
try:
    address = next(found[0] for line in server.stderr if (found := re.search(r"http://\\S+", line)))
    parts = urllib.parse.urlsplit(address)
    token = urllib.parse.parse_qs(parts.query)["token"][0]
    request = urllib.request.Request(
        f"http://{parts.netloc}/api/status", headers={"Authorization": f"Bearer {token}"}
    )
    print(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status)
finally:
    server.terminate()
"""


@pytest.mark.usefixtures("namespaces")
def test_index_search_and_serve_make_no_outbound_connection(photos, folder, samples, tmp_path):
    switches = "CI", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"
    environment = {name: value for name, value in os.environ.items() if name not in switches}
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "calls",
    ]
    script = [sys.executable, "-c", USE_EVERYTHING, folder, samples / "brick" / "0.jpg"]
    done = subprocess.run(
        [*ISOLATED, *trace, *script], env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.stdout.endswith("200\n"), done.stderr
    calls = [line for line in (tmp_path / "calls").read_text().splitlines() if "AF_INET" in line]
    # The script's own request shows that the trace works. A name lookup would be a call to port 53.
    assert [re.search(r'htons\((\d+)\).*?"(.*?)"', call).groups() for call in calls] == [
        ("8765", "127.0.0.1")
    ]
