"""The daemon's life, its protocol, and its helper processes."""
import os
import random
import resource
import signal
import socket
from pathlib import Path

import pytest

from harness import (USER, children, ends, functions, run, thread_file, thread_named,
                     thread_state, threads, times_scheduled, wait_parked, wait_until)
from wire import Connection, error_of, framed, request


def helpers(daemon, kind):
    return [pid for pid in children(daemon.pid)
            if thread_file(pid, pid, "comm") == f"stackpeek-{kind}\n" and thread_state(pid) != "Z"]


def without_time(process):
    return {**process, "time": None}


def test_a_generated_client_gets_the_same_snapshot(daemon, stackpeek, crowd):
    pid = crowd(300).pid
    process = Connection(daemon.socket).snapshot(pid)

    def frames(thread):
        return [(hex(location.address), process.strings[frame.function].decode(), frame.line)
                for index in process.stacks[thread.stack].locations
                for location in [process.locations[index]] for frame in location.frames]

    assert {thread.tid: frames(thread) for thread in process.threads} == {
        tid: [(frame["address"], frame["function"], frame.get("line", 0))
              for frame in thread["frames"]]
        for tid, thread in threads(stackpeek.process(pid)).items()}


@pytest.mark.unsanitized
def test_a_large_answer_comes_in_parts(daemon, crowd):
    pid = crowd(25000).pid
    responses = Connection(daemon.socket).ask(snapshot={"pids": [pid], "no_source": True})
    assert sum(response.HasField("process") for response in responses) > 1
    process = daemon.client.process("--no-source", pid)
    assert len(threads(process)) == 25001 and ends(process) == {"complete"}


def test_the_cache_follows_the_process(daemon, start):
    python = start("/usr/bin/python3", "-uc", """if True:
        import sys, time
        print("ready")
        input()
        import _ctypes, ctypes
        ctypes.CDLL(None).prctl(15, b"renamed")
        print("moved")
        ctypes.CDLL(None).pause()""")
    wait_parked(python.pid)
    first = daemon.client.process(python.pid)
    assert without_time(daemon.client.process(python.pid)) == without_time(first)
    assert "read" in functions(first["stacks"][0])
    python.stdin.write(b"\n")
    python.stdout.readline()
    wait_parked(python.pid)
    thread = thread_named(daemon.client.process(python.pid), "renamed")
    assert functions(thread)[0] == "pause" and "ffi_call" in functions(thread)
    assert thread["end"] == "complete"


@pytest.mark.unsanitized
def test_the_cache_stays_within_its_limit(start_daemon, crowd):
    def resident_after_snapshots(limit):
        daemon = start_daemon(f"--cache-size={limit}")
        assert ends(daemon.client.process(pid)) == ends(daemon.client.process(pid)) == {"complete"}
        [worker] = helpers(daemon, "work")
        wait_parked(worker)
        return int(thread_file(worker, worker, "status").split("RssAnon:")[1].split()[0])

    pid = crowd(8).pid
    assert resident_after_snapshots(1) + 4000 < resident_after_snapshots(512)


def test_requests_may_be_pipelined(daemon, crowd):
    pids = [crowd(2).pid for _ in range(3)]
    connection = Connection(daemon.socket)
    connection.send(b"".join(request(id, snapshot={"pids": [pids[id % 3]]})
                             for id in range(1, 201)))
    connection.socket.shutdown(socket.SHUT_WR)
    responses = list(iter(connection.receive, None))
    assert sorted(response.id for response in responses if response.done) == list(range(1, 201))
    assert sorted((response.id, response.process.pid) for response in responses
                  if not response.done) == [(id, pids[id % 3]) for id in range(1, 201)]


@pytest.fixture
def stalled(daemon, crowd):
    """A process whose capturer does not answer."""
    pid = crowd(2).pid
    daemon.client.process(pid)
    os.kill(*helpers(daemon, "capt"), signal.SIGSTOP)
    return pid


def test_a_stuck_request_delays_no_other_and_can_be_cancelled(daemon, stalled, crowd):
    connection = Connection(daemon.socket)
    connection.send(request(1, timeout_ms=60000, snapshot={"pids": [stalled]}))
    assert len(connection.snapshot(crowd(3).pid, id=2).threads) == 4
    connection.send(request(3, cancel={"id": 1}))
    cancelled, done = connection.receive(), connection.receive()
    assert (cancelled.id, error_of([cancelled])[0], done.id, done.done) == (1, "CANCELLED", 3, True)


def test_a_stuck_capturer_is_replaced(daemon, stalled):
    assert "timed out" in daemon.client.snap("--timeout=200ms", stalled, status=1).stderr
    assert ends(daemon.client.process(stalled)) == {"complete"}


@pytest.mark.parametrize("how", ["crash", "hang"])
def test_a_lost_worker_costs_one_answer_its_names(daemon, crowd, start, stackpeek, how):
    pid = crowd(4).pid
    whole = daemon.client.process(pid)
    [worker] = helpers(daemon, "work")
    os.kill(worker, signal.SIGSTOP)
    connection = Connection(daemon.socket)
    connection.send(request(timeout_ms=500 if how == "hang" else 60000, snapshot={"pids": [pid]}))
    if how == "crash":
        wait_until(lambda: daemon.log().count("allowed") == 2)
        os.kill(worker, signal.SIGKILL)
    process = connection.answer()[0].process
    assert len(process.threads) == 5 and {stack.end for stack in process.stacks} == {0}
    assert not any(location.frames for location in process.locations)
    assert b"crashed or hung" in process.strings[process.notes[0]]
    assert without_time(daemon.client.process(pid)) == without_time(whole)


def test_the_worker_has_no_privilege(daemon, crowd):
    daemon.client.process(crowd(1).pid)
    [worker] = helpers(daemon, "work")
    wait_parked(worker)
    status = dict(line.split(":\t") for line in thread_file(worker, worker, "status").splitlines())
    assert set(status["Uid"].split()) == {"65534"} and not status["Groups"].strip()
    assert int(status["CapPrm"], 16) == 0
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    assert sorted(os.listdir(f"/proc/{worker}/fd")) == ["0", "1", "2", "3"]


def test_each_user_has_its_own_worker(daemon, crowd):
    for user in None, USER, USER:
        daemon.client.process(crowd(1, user=user).pid)
    assert len(helpers(daemon, "work")) == 2


@pytest.mark.parametrize("message, code, words", [
    (framed(b"\xff" * 20), "BAD_REQUEST", "malformed"),
    (framed(b""), "BAD_REQUEST", "no body"),
    (b"\x7f\xff\xff\xff", "LIMIT", "too large"),
    (b"GET / HTTP/1.1\r\n\r\n", "LIMIT", "too large"),
    (b"\0\0\0\x09half", "BAD_REQUEST", "in the middle"),
    ({"pids": []}, "BAD_REQUEST", "name a process"),
    ({"pids": [-4]}, "BAD_REQUEST", "not a process id"),
    ({"pids": [1], "stop": 77}, "BAD_REQUEST", "stop policy"),
    ({"pids": [1], "debug_dirs": [b"relative"]}, "BAD_REQUEST", "absolute"),
    ({"names": [b"x"] * 65}, "BAD_REQUEST", "the most is 64"),
    ({"names": [b"\xff\x1b no such"]}, "NO_PROCESS", r"\xff\x1b no such"),
])
def test_a_bad_request_is_explained(daemon, crowd, message, code, words):
    connection = Connection(daemon.socket)
    connection.send(request(snapshot=message) if isinstance(message, dict) else message)
    connection.socket.shutdown(socket.SHUT_WR)
    error = error_of(connection.answer())
    assert error[0] == code and words in error[1]
    assert ends(daemon.client.process(crowd(1).pid)) == {"complete"}


def test_a_thousand_clients_and_bad_company(start_daemon, crowd):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    daemon, pids, chance = start_daemon(), [crowd(8).pid for _ in range(4)], random.Random(5)
    before = [times_scheduled(pid) for pid in pids]
    rude = [Connection(daemon.socket) for _ in range(60)]
    for deaf, halting, garbled in zip(rude[:20], rude[20:40], rude[40:]):
        deaf.send(b"".join(request(id, snapshot={"pids": pids}) for id in range(1, 20)))
        halting.send(request(snapshot={"pids": pids})[:-3])
        garbled.send(b"".join(framed(chance.randbytes(40)) for _ in range(100)))
    polite = [Connection(daemon.socket) for _ in range(1000)]
    for i, connection in enumerate(polite):
        connection.send(request(timeout_ms=30000, snapshot={"pids": [pids[i % 4]]}))
    for i, connection in enumerate(polite):
        process = connection.answer()[0].process
        assert (process.pid, len(process.threads)) == (pids[i % 4], 9)
    assert before == [times_scheduled(pid) for pid in pids]
    for connection in rude + polite:
        connection.close()
    wait_until(lambda: len(os.listdir(f"/proc/{daemon.pid}/fd")) < 50)


def test_a_log_that_nobody_reads_holds_nothing_up(stackpeek, start, scratch, crowd):
    path, pid = scratch / "socket", crowd(1).pid
    start(stackpeek.path.with_name("stackpeekd"), "--socket", path, ready="listening", stderr=-2)
    connection = Connection(path)
    for _ in range(2000):
        assert connection.snapshot(pid).pid == pid


def test_sigterm_ends_it_cleanly(daemon, crowd):
    daemon.client.process(crowd(1).pid)
    crew = children(daemon.pid)
    daemon.process.terminate()
    assert daemon.process.wait(10) == 0 and not daemon.socket.exists()
    assert len(crew) == 2 and not any(Path(f"/proc/{pid}").exists() for pid in crew)


def test_only_a_stale_socket_is_replaced(start_daemon, daemon, stackpeek, crowd, scratch):
    program = stackpeek.path.with_name("stackpeekd")
    assert "another program" in run(program, "--socket", daemon.socket, status=1).stderr
    (scratch / "file").write_text("precious")
    assert "not a socket" in run(program, "--socket", scratch / "file", status=1).stderr
    daemon.process.kill()
    daemon.process.wait()
    assert "cannot reach" in daemon.client.snap(os.getpid(), status=1).stderr
    assert start_daemon(socket=daemon.socket).client.process(crowd(1).pid)


def test_a_users_daemon_is_found_by_default(start_daemon, stackpeek, crowd, scratch):
    pid = crowd(1, user=USER).pid
    daemon = start_daemon(socket=scratch / "stackpeek.sock", user=USER)
    # Another /run hides a daemon that the machine may have.
    alone = stackpeek.under("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /run && exec "$@"',
                            "-", "env", f"XDG_RUNTIME_DIR={scratch}")
    assert "worker" in alone.as_user(USER)(pid).stdout
    assert daemon.log().count("allowed") == 1
    assert "worker" in alone(pid).stdout
    assert daemon.log().count("allowed") == 1, "root does not trust another user's daemon"


def test_a_caller_that_exits_before_it_is_accepted(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: thread_state(daemon.pid) == "T")
    run("/usr/bin/python3", "-c",
        f"import socket; socket.socket(socket.AF_UNIX).connect('{daemon.socket}')")
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "refused" in daemon.log())
    assert "the caller has exited" in daemon.log() and "namespace" not in daemon.log()
