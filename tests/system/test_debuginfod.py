"""--debuginfod, against servers that the tests start on loopback."""
import os
import select
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import functions, run, wait_parked, wait_until
from nest import NEST, assert_source, build_id, look, place, split_debug_file


@pytest.fixture
def use_server(stackpeek, monkeypatch, scratch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(scratch / "cache"))
    return lambda port: monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        data = self.server.files.get(self.path)
        if not data:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:100])
        self.server.may_finish.wait()
        self.wfile.write(data[100:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(use_server):
    """elfutils' own server cannot be held to loopback, nor made to stall."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.files, server.may_finish = [], {}, threading.Event()
        server.may_finish.set()
        server.offer = lambda file, under=None: server.files.update(
            {f"/buildid/{build_id(under or file)}/debuginfo": file.read_bytes()})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        use_server(server.server_port)
        yield server
        server.may_finish.set()
        server.shutdown()


@pytest.fixture
def stripped(build, scratch):
    return split_debug_file(build("nest.c"), scratch)


def test_only_when_asked(either_way, server, stripped, start):
    program, debug = stripped
    server.offer(debug)
    target = start(program)
    assert "park" not in functions(look(either_way, target.pid)[1]) and not server.asked
    assert_source(look(either_way, target.pid, "--debuginfod")[1])
    assert_source(look(either_way, target.pid, "--debuginfod")[1])
    assert server.asked == [*server.files]


def test_symbolize(stackpeek, server, stripped):
    program, debug = stripped
    server.offer(debug)
    [address] = [line.split()[0] for line in run("nm", debug).stdout.splitlines()
                 if line.endswith(" park")]
    result = stackpeek("symbolize", "--debuginfod", program, address)
    assert f"park at {NEST}" in result.stdout
    assert "fetching debug info for nest" in result.stderr


def test_real_server_with_dwz(stackpeek, build, start, scratch, use_server):
    """It listens on every address, so it gets a network with loopback alone."""
    whole = place(build("nest.c"), scratch / "served" / "nest")
    run("dwz", "-m", whole.with_name("common"), "-M", "/nowhere/common", whole,
        place(build("nest.c", "-DLOADER"), whole.with_name("sibling")))
    program, _ = split_debug_file(whole, scratch)
    server = start("unshare", "--net", "sh", "-c", 'ip link set lo up && echo ready && exec "$@"',
                   "sh", "debuginfod", "-F", "-d", ":memory:", "-p", 8002, whole.parent)
    use_server(8002)
    inside = "nsenter", "--target", server.pid, "--net"
    for file in whole, whole.with_name("common"):
        wait_until(lambda: run(*inside, "sh", "-c", 'DEBUGINFOD_CACHE_PATH=$(mktemp -dp "$0") "$@"',
                               scratch, "debuginfod-find", "debuginfo", build_id(file),
                               status=None).returncode == 0)
    client = type(stackpeek)(stackpeek.path, prefix=inside)
    assert_source(look(client, start(program).pid, "--debuginfod")[1])


def test_deadline(stackpeek, server, stripped, start):
    program, debug = stripped
    server.offer(debug)
    server.may_finish.clear()
    target = start(program)
    wait_parked(target.pid)
    began = time.monotonic()
    result = stackpeek.snap("--debuginfod=500ms", target.pid)
    assert 0.5 <= time.monotonic() - began < 10
    assert "fetching debug info for nest" in result.stderr and "timed out" in result.stderr
    assert "pause" in result.stdout
    server.may_finish.set()
    assert_source(look(stackpeek, target.pid, "--debuginfod")[1])


def test_progress_on_a_terminal(stackpeek, server, stripped, start):
    program, debug = stripped
    server.offer(debug)
    server.may_finish.clear()
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as errors:
        start(stackpeek.path, "symbolize", "--debuginfod", program, "0", ready=None, stderr=errors)
        text = b""
        while b"\r\x1b[Kstackpeek: fetching debug info for nest: 0.0 of 0.0 MiB" not in text:
            assert select.select([shown], [], [], 10)[0], text
            text += shown.read(4096)
            assert b"\n" not in text


def test_failures_cost_only_names(stackpeek, server, stripped, build, start, scratch, use_server):
    program, _ = stripped
    target = start(program)

    def snap():
        run("rm", "-rf", scratch / "cache")
        result = stackpeek.snap("--debuginfod", target.pid)
        assert "(nest+0x" in result.stdout
        return result.stdout + result.stderr

    assert "no debug info was fetched for nest: no server has it" in snap()
    server.offer(build("nest.c", "-DPARK=impostor"), under=program)
    assert "its build id differs" in snap()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        use_server(closed.getsockname()[1])
        assert "Connection refused" in snap()


def test_needs_servers(stackpeek):
    assert "DEBUGINFOD_URLS" in stackpeek.snap("--debuginfod", os.getpid(), status=2).stderr
