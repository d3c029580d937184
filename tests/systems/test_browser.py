"""How `serve` leads the browser to the page, and no one else."""

import os
import sys
from http.client import HTTPConnection
from pathlib import Path
from socket import socket
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from lookalike.system import WINDOWS
from lookalike.web import browser

PAGE, NOBODY = "http://127.0.0.1:8765/?token=secret", 65534
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's table of sockets")


def visit(address, client):
    parts = urlsplit(address)
    with client:
        client.connect((parts.hostname, parts.port))
        connection = HTTPConnection(parts.netloc)
        connection.sock = client
        connection.request("GET", parts.path)
        with connection.getresponse() as reply:
            return reply.status, reply.getheader("Location")


@on_linux
def test_the_port_leads_its_user_to_the_page_from_the_secret_path_alone():
    with browser.redirect_by_port(PAGE) as address:
        assert "secret" not in address
        assert visit(address, socket()) == (303, PAGE)
        assert visit(address[:-1], socket()) == (403, None)


@on_linux
def test_the_port_refuses_another_user_who_has_read_the_address():
    if os.geteuid():
        pytest.skip("needs root, to give a socket to another user")
    with browser.redirect_by_port(PAGE) as address:
        os.fchown((client := socket()).fileno(), NOBODY, NOBODY)
        assert visit(address, client) == (403, None)


def test_the_file_is_private_and_does_not_outlast_the_server():
    with browser.redirect_by_file(PAGE) as address:
        file = Path(url2pathname(urlsplit(address).path))
        assert PAGE in file.read_text()
        assert WINDOWS or file.parent.stat().st_mode & 0o077 == 0
    assert not file.parent.exists()
