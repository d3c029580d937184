"""A model's download, against a mock hub in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys

import pytest

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
SCRIPT = """
import json, sys, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from lookalike import Collection, LookalikeError
from lookalike.descriptors.models.builtin import MODELS

folder, status, words = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "words"
BODY = bytes(25_000_000)

class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(status)
        self.send_header("Content-Length", str(len(BODY) * (status == 200)))
        self.send_header("ETag", '"abc"')
        self.send_header("X-Repo-Commit", MODELS["dinov2-small"].revision)
        self.end_headers()

    do_CONNECT = do_HEAD

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(BODY * (status == 200))

hub = ThreadingHTTPServer(("127.0.0.1", 8001), Hub)
threading.Thread(target=hub.serve_forever, daemon=True).start()
collection, steps = Collection(folder, model="none" if words else None), []
if words:
    collection.update()
try:
    collection.update(words=words, progress=steps.append)
except LookalikeError as error:
    steps = [[step.done, step.total] for step in steps if step.stage.startswith("Download")]
    print(json.dumps({"error": str(error), "steps": steps, "words": collection.status().words}))
"""
MOCK, NOBODY = "127.0.0.1:8001", "127.0.0.1:8002"


@pytest.fixture
def download(namespaces, folder, tmp_path):
    def run(status, wanted="model", **variables):
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith("HF_") and not name.upper().endswith("_PROXY")
        }
        environment |= {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://{MOCK}"}
        environment |= {"LOOKALIKE_CACHE": str(tmp_path / "cache"), **variables}
        line = [*ISOLATED, sys.executable, "-c", SCRIPT, folder, str(status), wanted]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(
    ("status", "variables", "cause"),
    [
        (403, {}, "HTTP 403: the server, or a firewall"),
        (429, {}, "HTTP 429: the server has had too many requests"),
        (503, {}, "HTTP 503"),
        (407, {"HTTP_PROXY": f"http://{MOCK}"}, "the proxy wants a user name"),
        (
            403,
            {"HF_ENDPOINT": f"https://{NOBODY}", "HTTPS_PROXY": f"http://me:secret@{MOCK}"},
            "the proxy refused the connection: 403",
        ),
        (200, {"HTTP_PROXY": f"http://{NOBODY}"}, "the proxy does not answer; check HTTP_PROXY"),
        (200, {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE"),
        (200, {"HF_ENDPOINT": f"http://{NOBODY}"}, "is this machine offline?"),
    ],
)
def test_a_failed_download_names_its_cause(download, status, variables, cause):
    error = download(status, **variables)["error"]
    assert cause in error
    assert ("offline" in error) == ("offline" in cause)
    assert "secret" not in error


def test_a_download_reports_its_megabytes_and_is_checked(download):
    result = download(200)
    assert result["steps"][0] == [0, 25]
    assert result["steps"][-1] == [25, 25]
    assert any(0 < done < 25 for done, _ in result["steps"])
    assert "is damaged" in result["error"]


def test_words_stay_off_if_their_model_cannot_be_had(download):
    result = download(403, "words")
    assert "HTTP 403" in result["error"]
    assert not result["words"]
