import io
import socket
import struct
import zlib
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from lookalike import Collection
from lookalike.web.app import create_app
from lookalike.web.guard import MAX_JSON_BYTES
from lookalike.web.served import Served
from lookalike.web.uploads import MAX_UPLOAD_BYTES


def test_without_the_token_nothing_is_given(api):
    token, paths = api.address.token, api.get("/openapi.json").json()["paths"]
    del api.headers["Authorization"]
    requests = [(method, path.format(image=1)) for path in paths for method in paths[path]]
    requests += [("get", "/"), ("get", "/openapi.json")]
    for wrong in {}, {"token": ""}, {"token": token[:-1]}, {"token": "é"}:
        assert {api.request(*each, params=wrong).status_code for each in requests} == {401}

    accepted = api.get("/api/status", params={"token": token})
    assert accepted.status_code == 200
    assert "set-cookie" not in accepted.headers


def test_other_hosts_and_origins_are_refused_even_with_the_token(api):
    port = api.base_url.port
    for host in "example.invalid", f"localhost.example.invalid:{port}", "[", "192.0.2.1":
        assert api.get("/api/status", headers={"Host": host}).status_code == 403
    for origin in "null", "http://example.invalid", f"http://127.0.0.1:{port + 1}":
        assert api.get("/api/status", headers={"Origin": origin}).status_code == 403
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert api.get("/api/status", headers=own).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere_and_may_not_be_framed(api):
    policy = api.get("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert {api.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_no_path_in_a_request_leads_to_a_file(api, samples):
    path = (samples / "cat/0.jpg").as_posix()
    assert api.post("/api/search", json={"images": [{"id": path}]}).status_code == 422
    assert api.get(f"/api/images/{path}/picture").status_code == 404
    assert api.get("/page/%2e%2e/guard.py").status_code == 404
    assert api.get("/api/images", params={"folder": ".."}).status_code == 422


def test_serving_a_subfolder_shows_nothing_beside_it(serve, photos, ids):
    api = serve(Collection(photos.folder / "cat", index=photos.status().index))
    assert api.get(f"/api/images/{ids['cat/0']}/thumbnail").status_code == 200
    assert api.get(f"/api/images/{ids['coffee/0']}/thumbnail").status_code == 404
    for folder in "..", "../coffee", str(photos.folder):
        assert api.get("/api/images", params={"folder": folder}).status_code == 422


@pytest.mark.parametrize(
    ("path", "header", "status"),
    [
        ("/api/uploads", f"Content-Length: {MAX_UPLOAD_BYTES + 1}", b"413"),
        ("/api/search", f"Content-Length: {MAX_JSON_BYTES + 1}", b"413"),
        ("/api/uploads", "Transfer-Encoding: chunked", b"411"),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(api, path, header, status):
    head = f"POST {path}?token={api.address.token} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port), 30) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).split()[1] == status


def test_too_many_pixels_are_refused_from_the_header_alone(api):
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    claim = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    refusal = api.post("/api/uploads", content=claim)
    assert refusal.status_code == 422
    assert "over the limit of 256 megapixels" in refusal.json()["detail"]


def test_a_server_on_every_interface_answers_to_numbers_but_not_to_other_names(photos):
    with closing(Served(photos)) as served:
        client = TestClient(create_app(served, token="secret", host="0.0.0.0"))  # It has no socket.
        statuses = [
            client.get("/api/status?token=secret", headers={"Host": host}).status_code
            for host in ("192.0.2.1:8765", socket.gethostname(), "example.invalid")
        ]
    assert statuses == [200, 200, 403]
