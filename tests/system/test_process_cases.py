"""States of a process that hang or confuse other unwinders."""
import os
import random
import re
import shutil
import signal
import time

import pytest

from harness import (OTHER_USER, counts_of, ends, functions, has_chain, read_line, run, thread_ids,
                     thread_named, thread_state, threads, wait_parked, wait_until)

MODES = ["--stop=auto", "--stop=always", "--freeze"]


@pytest.fixture
def case(build, start):
    return lambda name, **how: start(build("process_cases.c"), name, **how)


def states(pid):
    return {thread_state(pid, tid) for tid in thread_ids(pid)}


@pytest.mark.parametrize("mode", MODES)
def test_state_d(either_way, case, mode):
    target = case("vfork")
    wait_until(lambda: thread_state(target.pid) == "D")
    thread = threads(either_way.process(mode, "--timeout=1h", target.pid))[target.pid]
    assert (thread["state"], thread["end"]) == ("uninterruptible", "complete")
    assert has_chain(thread, "vfork_parent", "main")
    target.stdin.write(b"\n")
    assert read_line(target) == "went on"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("privilege", ["root", "ptrace_alone"])
def test_a_stack_page_that_waits_for_userfaultfd(stackpeek, plain, case, stalled_for, mode,
                                                 privilege):
    pid = case("userfaultfd").pid
    wait_parked(pid, running=1)
    client = stackpeek if privilege == "root" else plain.as_user(OTHER_USER, ["sys_ptrace"])
    process = client.process(mode, "--timeout=1s", pid)
    assert thread_named(process, "idle")["end"] == "complete"
    assert threads(process)[pid]["state"] == "running"
    assert process["pause_ns"] / 1e9 < 0.1 + stalled_for()
    if privilege == "root":
        assert has_chain(threads(process)[pid], "spin", "below_a_hole", "main")
    wait_until(lambda: states(pid) == {"R", "S"})


def test_a_held_mmap_lock(either_way, build, start, scratch):
    """Its `mmap` waits for a FUSE server that never answers, with the lock held for writing."""
    pid = start("unshare", "-m", build("stuck_fuse.c"), scratch, "mmap").pid
    [mapper] = set(thread_ids(pid)) - {pid}
    wait_until(lambda: thread_state(pid, mapper) == "D")
    began = time.monotonic()
    process = either_way.process("--timeout=500ms", pid)
    assert time.monotonic() - began < 5
    assert "timeout" in ends(process) and process["pause_ns"] == 0
    assert {tid: thread["syscall"] for tid, thread in threads(process).items()} == \
        {pid: "read", mapper: "mmap"}


@pytest.mark.parametrize("mode", MODES)
def test_a_stuck_fuse_read(either_way, build, start, scratch, mode):
    pid = start("unshare", "-m", build("stuck_fuse.c"), scratch, "read").pid
    wait_until(lambda: thread_state(pid) != "R")
    thread = threads(either_way.process(mode, "--timeout=1h", pid))[pid]
    assert has_chain(thread, "get_stuck", "main") and thread["end"] == "complete"


@pytest.mark.parametrize("mode", MODES)
def test_a_frozen_cgroup(cgroup, either_way, build, start, mode):
    pid = start(*cgroup("frozen"), build("process_cases.c"), "plain").pid
    (cgroup.top / "frozen/cgroup.freeze").write_text("1")
    wait_until(lambda: "frozen 1" in (cgroup.top / "frozen/cgroup.events").read_text())
    process = either_way.process(mode, "--timeout=2s", pid)
    assert ends(process) == {"complete"} and functions(thread_named(process, "spin"))[0] == "spin"
    (cgroup.top / "frozen/cgroup.freeze").write_text("0")
    wait_until(lambda: states(pid) == {"R", "S"})


@pytest.mark.parametrize("mode", MODES)
def test_the_main_thread_has_exited(either_way, case, mode):
    pid = case("main_exits").pid
    wait_until(lambda: thread_state(pid) == "Z")
    process = either_way.process(mode, pid)
    assert threads(process)[pid]["end"] == "exited"
    for name in "idle", "spin":
        assert has_chain(thread_named(process, name), name, "start_thread")


@pytest.mark.parametrize("mode", MODES)
def test_threads_come_and_go(either_way, build, start, mode):
    witness = start(build("witness.c"), *["churn"] * 4)
    for _ in range(50):
        process = either_way.process("--no-source", mode, witness.pid)
        for thread in threads(process).values():
            assert thread["end"] in ("complete", "exited"), thread
        assert sum("churn" in functions(thread) for thread in threads(process).values()) == 4
    wait_until(lambda: counts_of(witness)["threads_ended"] > 50)


@pytest.mark.parametrize("mode", MODES)
def test_exec_never_gives_a_mix(either_way, build, start, scratch, mode):
    programs = [shutil.copy(build("process_cases.c", "-no-pie", flag), scratch / name)
                for name, flag in [("one", "-O0"), ("two", "-O2")]]
    pid = start(programs[0], "exec", programs[1], ready=None).pid
    answered = 0
    for _ in range(60):
        answer = either_way.json("--no-source", mode, pid, status=None)
        assert all(re.search("exec|exited", error["message"]) for error in answer["errors"])
        for process in answer["processes"]:
            answered += 1
            assert len({"one", "two"} & {module["path"][-3:] for module in process["modules"]}) < 2
            assert not ends(process) & {"corrupt_stack", "bad_unwind_info"}, process
    assert answered > 10


def test_the_process_exits(either_way, build, start):
    chance = random.Random(2)
    for _ in range(40):
        pid = start("timeout", "--foreground", "-sKILL", 1, "sleep", chance.random() / 100,
                    ready=None).pid
        answer = either_way.json("--no-source", pid, status=None)
        assert len(answer["processes"]) + len(answer["errors"]) == 1
        assert all("exited" in error["message"] for error in answer["errors"]), answer


@pytest.mark.parametrize("mode", MODES)
def test_each_signal_arrives_once(plain, build, start, mode):
    witness = start(build("witness.c"), "signals")
    for look in range(3000):
        assert ends(plain.process("--no-source", mode, witness.pid)) == {"complete"}
        if look >= 100 and (seen := counts_of(witness))["received"] > 1000:
            break
    assert seen["received"] > 1000 and seen["out_of_turn"] == 0
    assert abs(seen["sent"] - seen["received"]) <= 64


@pytest.mark.parametrize("mode", MODES)
def test_a_stopped_process_stays_stopped(either_way, case, mode):
    target = case("plain")
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: states(target.pid) == {"T"})
    process = either_way.process(mode, target.pid)
    assert ends(process) == {"complete"}
    assert {thread["state"] for thread in threads(process).values()} == {"stopped"}
    wait_until(lambda: states(target.pid) == {"T"})
    target.send_signal(signal.SIGCONT)
    wait_until(lambda: states(target.pid) == {"R", "S"})


@pytest.mark.parametrize("mode", MODES)
def test_stop_and_continue_race_the_snapshot(plain, case, start, mode):
    target, chance = case("plain"), random.Random(3)
    for _ in range(40):
        looking = start(*plain.prefix, plain.path, "--no-daemon", "--no-source", mode, target.pid,
                        ready=None)
        for _ in range(chance.randrange(1, 12)):
            time.sleep(chance.random() / 1000)
            last = chance.choice([signal.SIGSTOP, signal.SIGCONT])
            target.send_signal(last)
        assert looking.wait() == 0
        wait_until(lambda: states(target.pid) == ({"T"} if last == signal.SIGSTOP else {"R", "S"}))


def test_under_strace(stackpeek, plain, case, start):
    pid = case("plain").pid
    strace = start("strace", "-f", "-o", os.devnull, "-p", pid, stderr=-2, ready="attached")
    wait_until(lambda: "t" not in states(pid))
    wait_parked(pid, running=1)
    assert ends(stackpeek.process(pid)) == {"complete"}
    process = plain.process(pid)
    assert thread_named(process, "idle")["end"] == "complete"
    spinner = thread_named(process, "spin")
    assert (spinner["end"], spinner["tracer"]) == ("traced", strace.pid)
    assert f"(pid {strace.pid})" in plain.snap(pid).stdout


@pytest.mark.parametrize("mode", MODES)
def test_held_by_gdb(either_way, case, start, mode):
    pid = case("plain").pid
    start("gdb", "-nx", "-q", "-p", pid, "-ex", r"echo ready\n", stderr=-2)
    process = either_way.process(mode, pid)
    assert ends(process) == {"complete"} and functions(thread_named(process, "spin"))[0] == "spin"
    assert states(pid) == {"t"}


@pytest.mark.parametrize("mode", MODES)
def test_a_stop_that_another_tracer_prevents_is_noted(either_way, crowd, start, mode):
    pid = crowd(2).pid
    strace = start("strace", "-f", "-o", os.devnull, "-p", pid, stderr=-2, ready="attached")
    wait_parked(pid)
    count = len(thread_ids(pid))
    note = f"{count} threads could not be stopped: already traced by pid {strace.pid}"
    assert either_way.process(mode, pid).get("notes", []) == [note] * (mode != "--stop=auto")


def test_a_kernel_thread(stackpeek):
    """Only its /proc entry is read."""
    assert "kernel thread" in stackpeek.snap("--stop=never", 2, status=1).stderr


def test_names_stay_text(either_way, build, start, scratch):
    program = scratch / os.fsdecode(b'\x1b[1m\xfe"x')
    run("objcopy", "--redefine-sym", os.fsdecode(b"odd_name=odd;<b>\\\x1b[31m\xff"),
        build("process_cases.c"), program)
    pid = start(program, "names").pid
    wait_parked(pid)
    text = either_way.snap(pid, errors="strict").stdout
    assert not re.search("[\0-\t\x0b-\x1f\x7f\u202e]", text)
    assert r"a\x0a\x1b]0;" in text and r"odd;<b>\\x1b[31m\xff" in text and r"\x1b[1m\xfe" in text
    process = either_way.process(pid, errors="strict")
    thread = thread_named(process, 'a\n\033]0;"<\\xff) R 1')
    assert thread["state"] == "sleeping" and "odd;<b>\\\033[31m\\xff" in functions(thread)
