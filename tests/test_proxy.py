"""docker/nginx.conf in a real nginx on loopback."""

import re
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.harness import KEY, ROOT, eventually, free_port, ids

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")

# What the image's own nginx.conf puts around ours.
MAIN = """
daemon off;
master_process off;
pid pid;
error_log stderr notice;
events {}
http {
    access_log /dev/stdout;
    client_body_temp_path spool;
    proxy_temp_path spool;
    fastcgi_temp_path spool;
    uwsgi_temp_path spool;
    scgi_temp_path spool;
    include site.conf;
}
"""


def site(port, replica_ports, **directives):
    """Our file on loopback, without Docker's DNS. Keywords give directives another value."""
    text = (ROOT / "docker" / "nginx.conf").read_text()
    text = re.sub(r"resolver .*;", "", text)
    for name, replica_port in zip(["api", "api-2"], replica_ports, strict=True):
        text = text.replace(f"{name}:8000 resolve", f"127.0.0.1:{replica_port}")
    for name, value in (directives | {"listen": f"127.0.0.1:{port}"}).items():
        text, found = re.subn(rf"\b{name} .*;", f"{name} {value};", text)
        assert found == 1, name
    return text


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def proxy(folder, replica_ports, **directives):
    """A client for a running nginx. All that nginx logs goes to `folder`/log."""
    port = free_port()
    (folder / "site.conf").write_text(site(port, replica_ports, **directives))
    (folder / "nginx.conf").write_text(MAIN)
    command = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        try:
            eventually(lambda: nginx.poll() is not None or is_listening(port))
            assert nginx.poll() is None, (folder / "log").read_text()
            (folder / "spool").rmdir()  # so a request fails if nginx spools any of it
            yield http
        finally:
            nginx.terminate()


def wait_for_log(folder, text):
    """nginx may log a request after the client has its reply."""
    eventually(lambda: text in (folder / "log").read_text())


class Replica(BaseHTTPRequestHandler):
    """Sends the body back. On /slow it waits until the proxy hangs up."""

    def answer(self):
        self.server.requests.append((self.command, self.path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/slow":
            with suppress(ConnectionError):
                self.rfile.read()
            return
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


@pytest.fixture
def replicas():
    """The ports of two stand-ins, and the requests that reached either."""
    ports, requests = [], []
    with ExitStack() as stack:
        for _ in range(2):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Replica))
            server.requests = requests
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            ports.append(server.server_port)
        yield ports, requests


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_a_replica_that_is_down_is_passed_over_and_logged_without_ids(method, replicas, tmp_path):
    (up, _), requests = replicas
    down = free_port()
    with proxy(tmp_path, [down, up]) as http:
        reply = http.request(method, "/users/private-id?user_id=private-id", content=b"body")
        wait_for_log(tmp_path, f"127.0.0.1:{down}")
    assert (reply.status_code, reply.content, len(requests)) == (200, b"body", 1)
    assert "private-id" not in (tmp_path / "log").read_text()


def test_no_id_is_logged_when_all_replicas_are_down(tmp_path):
    with proxy(tmp_path, [free_port(), free_port()]) as http:
        assert [http.get("/recommend/private-id").status_code for _ in range(2)] == [502, 502]
        wait_for_log(tmp_path, "GET 502")
    assert "private-id" not in (tmp_path / "log").read_text()


def test_large_bodies_and_replies_stay_off_the_disk(replicas, tmp_path):
    body = bytes(16 * 2**20)
    with proxy(tmp_path, replicas[0]) as http:
        reply = http.post("/events", content=body)
    assert (reply.status_code, len(reply.content)) == (200, len(body))


@pytest.mark.parametrize("method", ["POST", "PATCH", "PUT", "DELETE"])
def test_a_slow_write_is_not_repeated(method, replicas, tmp_path):
    ports, requests = replicas
    shorter = {"proxy_read_timeout": "200ms", "proxy_next_upstream_timeout": "100ms"}
    with proxy(tmp_path, ports, **shorter) as http:
        assert http.request(method, "/slow").status_code == 504
    assert eventually(lambda: requests) == [(method, "/slow")]


def test_the_service_keeps_its_own_limits_behind_the_proxy(server, tmp_path):
    admin = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    long_url = "/recommend/customer-1?" + "&".join(f"exclude={n:0200}" for n in range(305))
    assert 63_000 < len(long_url) < 64_000
    with proxy(tmp_path, [server.port, server.port]) as http:
        for url in long_url, "/recommend/a%2F%2Fb%20%3F%25":
            assert ids(http.get(url)) == ids(server.http.get(url))
        too_large = http.post("/events", content=bytes(17 * 2**20), headers=admin)
    assert too_large.status_code == 413 and "limit" in too_large.json()["detail"]
