"""stackpeek record, against programs that measure their own time."""
import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
import wire
from harness import (OTHER_USER, USER, children, counts_of, times_scheduled, wait_parked,
                     wait_until)
from profiles import folded, record, record_folded, samples_in

PARTS = "seventy", "twenty", "ten"


@pytest.fixture
def step(stalled_for):
    """step() is the count for a 400 ms step of phases.c, at 100 Hz."""
    return lambda margin=10: pytest.approx(40, abs=margin + 100 * stalled_for())


def check_split(target, clock, stalled_for, take):
    """The program's own measurements are the oracle, since a busy machine moves them. It counts
    stalls, which a recording leaves out. Gives the samples, and the share of the time on `clock`.
    """
    with contextlib.suppress(OSError):  # on a busy machine, this gets it a processor
        Path(f"/proc/{target.pid}/autogroup").write_text("-20")
    before = counts_of(target)
    stacks = take()
    spent = {kind: [(last - first) / 1e9 for last, first in zip(times, before[kind])]
             for kind, times in counts_of(target).items()}
    total = sum(spent[clock])
    # Six deviations of 6,000 samples come to 3.5 points, and stops shift a point or so.
    assert [samples_in(stacks, name) / stacks.total() for name in PARTS] == pytest.approx(
        [part / total for part in spent[clock]], abs=0.045 + stalled_for() / total)
    return stacks.total(), total / sum(spent["wall"])


@pytest.mark.unsanitized
@pytest.mark.parametrize("kinds, cycle, clock, way", [
    ("ccc", 10000, "wall", "alone"),  # in step with the rate
    ("csc", 1000, "wall", "daemon"),
    ("scs", 3000, "wall", "one processor"),
    ("ccc", 5000, "cpu", "alone"),
    ("csc", 5000, "cpu", "daemon"),
    ("csc", 10000, "wall", "without perf"),
    ("ccs", 10000, "wall", "as its user"),
])
def test_a_known_split(request, stackpeek, build, start, denying, stalled_for, kinds, cycle, clock,
                       way):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))] if way == "one processor" else []
    target = start(*pin, build("split.c"), kinds, cycle, user=USER)
    command = {"daemon": lambda: request.getfixturevalue("daemon").client,
               "without perf": lambda: stackpeek.under(*denying("perf_event_open")),
               "as its user": lambda: stackpeek.as_user(USER, caps=["sys_ptrace", "sys_nice"]),
               }.get(way, lambda: stackpeek.under(*pin))()
    samples, share = check_split(target, clock, stalled_for, lambda: record_folded(
        command, target.pid, "--thread=splitter", "--rate=2000", "--duration=3s",
        *(["--on-cpu"] if clock == "cpu" else [])))
    assert samples / 2000 == pytest.approx(3 * share, abs=0.15 * 3 * share + stalled_for())


@pytest.mark.unsanitized
def test_waking_up_does_not_pass_for_cpu_time(stackpeek, build, start, stalled_for):
    target = start(build("split.c"), "scs", 500)
    stacks = record_folded(stackpeek, target.pid, "--on-cpu", "--rate=2000", "--duration=2s")
    spent = counts_of(target)["cpu"]
    margin = 0.05 + stalled_for() * 1e9 / sum(spent)
    assert samples_in(stacks, "twenty") / stacks.total() > spent[1] / sum(spent) - margin


@pytest.mark.unsanitized
def test_the_time_of_a_stopped_sampler_is_left_out(stackpeek, build, start, stalled_for):
    target = start(build("split.c"), "csc", 3000)
    recorder = start(stackpeek.path, "record", "--no-daemon", target.pid, "--thread=splitter",
                     "--rate=2000", "--duration=4s", "--format=folded", ready=None,
                     stderr=subprocess.PIPE)

    def take():
        wait_until(lambda: any(int(times_scheduled(helper)[helper]) > 1000
                               for helper in children(recorder.pid)))
        for sign in signal.SIGSTOP, signal.SIGCONT:
            for helper in children(recorder.pid):
                os.kill(helper, sign)
            time.sleep(1)
        return folded(recorder.stdout.read().decode())

    samples, _ = check_split(target, "wall", stalled_for, take)
    assert samples == pytest.approx(6000, abs=600 + 2000 * stalled_for())
    assert float(re.search(r"at ([\d.]+) of 2000 Hz", recorder.stderr.read().decode())[1]) < 1600


@pytest.mark.unsanitized
def test_the_highest_rate_still_counts_all_the_time(stackpeek, crowd, stalled_for):
    result = json.loads(record(stackpeek, crowd(1500).pid, "--rate=5000", "--duration=2s",
                               "--format=json").stdout)["recording"]
    assert result["rate_reached"] <= 5050
    assert result["samples"] == pytest.approx(1501 * 10000, rel=0.2 + stalled_for() / 2)


def test_a_crowd_is_not_woken(either_way, crowd, stalled_for):
    target = crowd(500)
    before = times_scheduled(target.pid)
    result = json.loads(record(either_way, target.pid, "--duration=1s", "--format=json").stdout)
    assert times_scheduled(target.pid) == before and target.interrupted() == 0
    counts = Counter()
    for stack in result["stacks"]:
        assert stack["end"] == "complete"
        counts.update({thread["tid"]: thread["samples"] for thread in stack["threads"]})
    assert set(counts) == set(before)
    assert list(set(counts.values())) == [pytest.approx(100, abs=5 + 100 * stalled_for())]


@pytest.mark.unsanitized
def test_a_thread_that_wakes_in_a_dormant_crowd(stackpeek, build, step):
    stacks = record_folded(stackpeek, "--", build("phases.c"), "crowd", *["deep"] * 4, "rouse")
    assert samples_in(stacks, "dormant", "compute") == step()


@pytest.mark.unsanitized
def test_it_follows_dlopen_and_exec(either_way, build, step):
    first, second = (build("phases.c", "-shared", "-fPIC", f"-DPLUG={name}")
                     for name in ("in_first", "in_second"))
    stacks = record_folded(either_way, "--", build("phases.c"), "load", first, "compute",
                           "load", second, "exec", build("phases.c", "-no-pie"), "dynamic")
    assert [samples_in(stacks, "main", name)
            for name in ("in_first", "compute", "in_second", "dynamic")] == [step()] * 4


@pytest.mark.unsanitized
def test_a_library_in_the_place_of_another(stackpeek, build, step):
    first, second = (build("phases.c", "-shared", "-fPIC", f"-DPLUG={name}")
                     for name in ("in_first", "in_second"))
    stacks = record_folded(stackpeek, "--no-source", "--", build("phases.c"), "load", first,
                           "load", second)
    assert [samples_in(stacks, name) for name in ("in_first", "in_second")] == [step(22)] * 2


@pytest.mark.unsanitized
def test_deep_stacks_and_short_threads(stackpeek, build, step):
    stacks = record_folded(stackpeek, "--no-source", "--", build("phases.c"), "deep", "churn")
    assert sum(count for stack, count in stacks.items()
               if stack.count("deep") == 101 and "main" in stack) == step()
    brief = samples_in(stacks, "brief_task") + samples_in(stacks, "[ends early: running]")
    assert brief == step(29)


@pytest.mark.unsanitized
def test_children_are_followed_on_request(either_way, build, step):
    command = ("--no-source", "--", build("phases.c"), "fork", "fork", "exec", build("phases.c"),
               "deep", "compute")
    assert samples_in(record_folded(either_way, "--children", *command), "compute") == step()
    assert samples_in(record_folded(either_way, *command), "compute") == 0


def test_a_thread_name_that_matches_nothing(stackpeek, crowd, scratch):
    command = "record", "--no-daemon", crowd(1).pid, "--duration=100ms", "-o", scratch / "a.folded"
    assert 'no thread with the id or name "nobody"' in stackpeek(
        *command, "--thread=nobody", status=1).stderr
    assert not list(scratch.glob("a.folded*"))


def test_processes_by_name_add_up(stackpeek, build, start, scratch, stalled_for):
    program = scratch / f"idle{os.getpid()}"
    program.write_bytes(build("phases.c").read_bytes())
    program.chmod(0o755)
    for _ in range(3):
        wait_parked(start(program, "wait").pid)
    [count] = record_folded(stackpeek, "--name", program.name, "--duration=500ms").values()
    assert count == pytest.approx(150, abs=6 + 300 * stalled_for())


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_writes_what_there_is(either_way, crowd, start, scratch, stalled_for, sign):
    terminal, its_end = pty.openpty()
    recorder = start(either_way.path, "record", *either_way.route, crowd(1).pid, "-o",
                     scratch / "a.folded", ready=None, stderr=its_end,
                     env={**os.environ, "TERM": "xterm"})
    shown = b""
    while not re.search(rb"Recording: [1-9]", shown):
        shown += os.read(terminal, 4096)
    assert not (scratch / "a.folded").exists()
    os.killpg(recorder.pid, sign)
    assert recorder.wait(10) == 0
    stacks = folded((scratch / "a.folded").read_text())
    assert samples_in(stacks, "park") > max(80 - 100 * stalled_for(), 0)
    os.close(terminal)
    os.close(its_end)


@pytest.mark.unsanitized
def test_without_stops_or_perf_running_time_is_still_counted(stackpeek, build, denying, step):
    stacks = record_folded(stackpeek.under(*denying("perf_event_open")), "--stop=never", "--",
                           build("phases.c"), "compute")
    assert stacks["phases", "[ends early: running]"] == step()


def test_a_command_is_ended_with_the_recording(stackpeek):
    result = record(stackpeek, "--duration=200ms", "--format=json", "--", "sleep", 1000)
    [thread] = json.loads(result.stdout)["stacks"][0]["threads"]
    assert not os.path.exists(f"/proc/{thread['tid']}")
    assert "exited with status 3" in record(stackpeek, "--", "sh", "-c", "exit 3").stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["--rate=0", "1"], 2, "from 1 to 5000"),
    (["--duration=soon", "1"], 2, "takes a duration"),
    ([], 2, "name a process"),
    (["--"], 2, "a command must follow"),
    (["1", "--", "true"], 2, "not both"),
    (["--", "/nonexistent"], 1, "cannot start /nonexistent: No such file"),
    (["4194305"], 1, "no such process"),
    (["-o", "/nonexistent/a.html", "4194305"], 1, "cannot write to /nonexistent/a.html"),
])
def test_mistakes(stackpeek, arguments, status, message):
    result = record(stackpeek, *arguments, status=status)
    assert message in result.stderr and result.stdout == ""


def test_the_stream_on_the_socket(daemon, crowd, stalled_for):
    pid = crowd(4).pid
    connection = wire.Connection(daemon.socket)
    connection.send(wire.request(7, record={"targets": {"pids": [pid]}, "interval_ms": 100}))
    parts = [connection.receive().process for _ in range(5)]
    assert len(daemon.client.process(pid)["stacks"]) == 5  # snapshots go on meanwhile
    connection.send(wire.request(8, cancel={"id": 7, "finish": True}))
    rest = connection.answer() + connection.answer()
    assert not any(response.HasField("error") for response in rest)
    parts += [response.process for response in rest if response.HasField("process")]
    periods = sum(part.sampling.duration_ns / part.sampling.period_ns for part in parts)
    assert sum(thread.samples for part in parts for thread in part.threads) == pytest.approx(
        5 * periods, abs=10 + 500 * stalled_for())
    assert all(b"park" in part.strings for part in parts if part.threads)
    assert wire.error_of(connection.ask(record={"targets": {"pids": [pid]}, "rate_hz": 9999})) == (
        "BAD_REQUEST", "the rate is too high: the most is 5000 Hz")
    helpers = len(children(daemon.pid))
    connection.send(wire.request(9, record={"targets": {"pids": [pid]}}))
    connection.receive()
    connection.close()
    wait_until(lambda: len(children(daemon.pid)) <= helpers)


def test_a_grant_covers_a_recording_until_an_exec(start_daemon, build, start, scratch):
    granted, other = build("phases.c"), build("phases.c", "-no-pie")
    (scratch / "conf").write_text(f"[grant a]\nuser = {USER}\ntarget_executable = {granted}\n")
    daemon = start_daemon("--config", scratch / "conf")

    def record_steps(*steps):
        target = start(granted, "wait", "compute", "compute", "compute", *steps, user=OTHER_USER)
        recorder = start(daemon.client.path, "record", *daemon.client.route, target.pid,
                         "--format=json", ready=None, user=USER, stderr=subprocess.PIPE)
        wait_until(lambda: f"process {target.pid} by" in daemon.log())
        target.stdin.write(b"\n")
        output, errors = map(bytes.decode, recorder.communicate(timeout=60))
        assert '"compute"' in output and '"address"' not in output
        return recorder.returncode, output, errors

    status, output, errors = record_steps("exec", other, "deep", "wait")
    assert status == 1 and "no grant lets" in errors and '"deep"' not in output
    assert record_steps()[0] == 0


@pytest.mark.parametrize("by_exec", [False, True])
def test_a_grant_covers_a_recording_until_its_user_changes(start_daemon, build, start, scratch,
                                                           by_exec):
    """The process is gone before the next part is due, so that nothing is left to judge then."""
    (scratch / "conf").write_text(f"[grant a]\nuser = {USER}\ntarget_user = {OTHER_USER}\n")
    daemon = start_daemon("--config", scratch / "conf")
    agent = daemon.client.as_user(USER)
    setuid = Path(shutil.copy(build("phases.c"), scratch))
    setuid.chmod(0o4755)
    target = start(build("phases.c"), "wait", "compute", *["exec", setuid] * by_exec,
                   "become", OTHER_USER + 1, user=OTHER_USER, caps=[] if by_exec else ["setuid"])
    recorder = start(*agent.prefix, agent.path, "record", *agent.route, target.pid, "--rate=1000",
                     "--format=folded", ready=None, stderr=subprocess.DEVNULL)
    wait_until(lambda: "allowed" in daemon.log())
    target.stdin.write(b"\n")
    assert target.wait() == 0
    assert b"as_another_user" not in recorder.stdout.read()


def test_a_recording_goes_on_when_the_user_changes(either_way, build):
    stacks = record_folded(either_way, "--", build("phases.c"), "become", USER, "compute",
                           *["deep"] * 3)
    assert samples_in(stacks, "deep")
