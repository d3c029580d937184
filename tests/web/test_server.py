import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from lookalike import Collection, LookalikeError
from lookalike.progress import Progress
from lookalike.web import server
from tests.systems.kit import not_on_windows


@not_on_windows("signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_opens_the_page_privately_and_stops_cleanly(lookalike, folder, tmp_path, stop):
    opened, scratch = tmp_path / "opened", tmp_path / "scratch"
    scratch.mkdir()
    recorder = f"import os, sys; os.symlink(sys.argv[1], {str(opened)!r})"
    environment = {"BROWSER": f'{sys.executable} -c "{recorder}" %s', "TMPDIR": str(scratch)}
    with subprocess.Popen(
        [*lookalike.line, "serve", folder, "--port", "0", "--model", "none"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            [page] = re.findall(r"http://127\.0\.0\.1:\d+/\?token=\S+", process.stderr.readline())
            assert "<title>Lookalike" in httpx.get(page, trust_env=False).text
            deadline = time.monotonic() + 30
            while not opened.is_symlink() and time.monotonic() < deadline:
                time.sleep(0.02)
            argument = os.readlink(opened)
            assert "token" not in argument
            assert httpx.get(argument, trust_env=False).headers["location"] == page
        finally:
            process.send_signal(stop)
        assert process.stderr.read() == "Press Ctrl-C to stop.\n"
    assert process.returncode == 0
    assert list(scratch.glob("lookalike-*")) == []


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(photos, serve, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "USUAL_PORT", port)
        assert serve(photos, port=None).get("/api/status").json()["images"] == 96
        with pytest.raises(LookalikeError, match="Choose another --host or --port"):
            serve(photos, port=port)


def test_stopping_ends_a_long_request_with_a_sentence(photos):
    started = threading.Event()

    class Endless(Collection):
        def duplicates(self, progress, **_):
            started.set()
            for done in range(3000):
                progress(Progress("Pairing", done, None))
                time.sleep(0.01)
            return []

    with ThreadPoolExecutor() as threads:
        endless = Endless(photos.folder, index=photos.status().index)
        with server.running(endless, update=False) as address:
            url = f"{address.origin}/api/duplicates?token={address.token}"
            reply = threads.submit(httpx.get, url, trust_env=False, timeout=60)
            assert started.wait(30)
        assert reply.result().json() == {"detail": "The server is stopping."}


def test_a_running_server_notices_a_rebuilt_catalog(serve, lookalike, folder, samples):
    collection = Collection(folder, model="none")
    collection.update()
    api = serve(collection)
    cat = {image["name"]: image["id"] for image in api.get("/api/images").json()}["cat.jpg"]
    assert len(api.post("/api/search", json={"images": [{"id": cat}]}).json()) == 4
    (collection.status().index / "catalog.sqlite").unlink()
    (folder / "a.jpg").write_bytes((samples / "brick/0.jpg").read_bytes())
    lookalike("index", folder)
    hits = api.post("/api/search", json={"images": [{"id": cat}]}).json()
    assert (len(hits), hits[0]["name"]) == (5, "cat.jpg")
