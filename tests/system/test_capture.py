"""How threads are read under each privilege, and what the target notices of it."""
import time
from pathlib import Path

import pytest

from harness import (OTHER_USER, USER, ends, functions, has_chain, only_thread, counts_of,
                     thread_state, threads, times_scheduled, wait_parked, wait_until)
from oracles import addresses, eu_stack

FRAME_POINTERS = "-fno-omit-frame-pointer"
PRIVILEGES = {
    "root": (None, ()),
    "own_user": (USER, ()),
    "ptrace_dac": (OTHER_USER, ["sys_ptrace", "dac_read_search"]),
    "ptrace_dac_restore": (OTHER_USER, ["sys_ptrace", "dac_read_search", "checkpoint_restore"]),
    "ptrace_bpf": (OTHER_USER, ["sys_ptrace", "perfmon", "bpf"]),
}


def read_by(process):
    return {thread.get("read_by") for thread in threads(process).values()}


@pytest.mark.parametrize("flags", [[], [FRAME_POINTERS]], ids=["plain", "frame_pointers"])
def test_a_crowd_is_not_woken(either_way, crowd, flags):
    target = crowd(1000, *flags)
    before = times_scheduled(target.pid)
    process = either_way.process(target.pid)
    assert times_scheduled(target.pid) == before and not target.interrupted()
    assert ends(process) == {"complete"} and process["pause_ns"] == 0
    assert addresses(process) == eu_stack("-p", target.pid)
    wait_until(lambda: target.interrupted() >= 200)  # the gauge sees what eu-stack does


@pytest.mark.parametrize("flags", [[], [FRAME_POINTERS]], ids=["plain", "frame_pointers"])
@pytest.mark.parametrize("privilege", PRIVILEGES)
def test_each_privilege_gives_whole_stacks(stackpeek, crowd, privilege, flags):
    target = crowd(20, *flags, spin=True, user=USER)
    process = stackpeek.as_user(*PRIVILEGES[privilege]).process(target.pid)
    assert len(threads(process)) == 22 and ends(process) == {"complete"}
    wait_parked(target.pid, running=1)
    assert not target.interrupted()
    assert has_chain(process["stacks"][0], "spin", "park", "descend", "merge_rows")
    parked = {tid: frames for tid, frames in addresses(process).items()
              if threads(process)[tid]["state"] == "sleeping"}
    assert len(parked) == 21 and parked.items() <= eu_stack("-p", target.pid).items()
    assert process["pause_ns"] == 0


def test_ptrace_alone_stops_only_waits_that_restart(stackpeek, crowd):
    target = crowd(20, user=USER)
    client = stackpeek.as_user(OTHER_USER, ["sys_ptrace"])
    in_epoll = {tid for tid, thread in threads(stackpeek.process(target.pid)).items()
                if thread["syscall"] == "epoll_wait"}
    before = times_scheduled(target.pid)
    process = client.process(target.pid)
    assert {tid: thread["end"] for tid, thread in threads(process).items()} == {
        tid: "needs_stop" if tid in in_epoll else "complete" for tid in before}
    assert len(in_epoll) == 4 and all(times_scheduled(target.pid)[tid] == before[tid]
                                      for tid in in_epoll)
    wait_parked(target.pid)
    process = client.process("--stop=always", target.pid)
    wait_parked(target.pid)
    assert not target.interrupted() and addresses(process) == eu_stack("-p", target.pid)


def test_ptrace_alone_breaks_no_timed_wait(stackpeek, build, start):
    witness = start(build("witness.c"), "timer", "paced", "socket", user=USER)
    client = stackpeek.as_user(OTHER_USER, ["sys_ptrace"])
    for _ in range(20):
        client.snap("--no-source", witness.pid)
    client("record", "--no-daemon", "--duration=300ms", witness.pid)
    assert counts_of(witness)["interrupted"] == 0


def test_the_daemon_reads_by_bpf(daemon, crowd):
    assert read_by(daemon.client.process(crowd(8).pid)) == {"bpf"}


def test_a_daemon_without_bpf_reads_by_proc(start_daemon, denying, crowd):
    daemon = start_daemon(prefix=denying("bpf"))
    assert read_by(daemon.client.process(crowd(8).pid)) == {"proc"}
    assert [line.split()[1] for line in daemon.log().splitlines()] == ["listening", "allowed"]


def test_bpf_is_loaded_for_a_wait_that_no_stop_may_touch(stackpeek, plain, build, start):
    pid = start(build("dynamic_frame.c")).pid
    wait_parked(pid)
    before = times_scheduled(pid)
    thread = only_thread(stackpeek.process(pid))
    assert (thread["read_by"], thread["end"]) == ("bpf", "complete")
    assert has_chain(thread, "epoll_wait", "wait_for_events", "main")
    thread = only_thread(plain.process(pid))
    assert (functions(thread), thread["end"]) == (["epoll_wait", "wait_for_events"],
                                                  "needs_registers")
    assert times_scheduled(pid) == before


@pytest.fixture
def busy(build, start):
    def busy(count, *prefix, **how):
        pid = start(*prefix, build("busy.c"), count, **how).pid
        wait_parked(pid, running=count)
        return pid
    return busy


@pytest.mark.parametrize("privilege", ["root", "own_user"])
def test_running_threads_are_sampled(stackpeek, busy, privilege):
    assert int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
    pid = busy(32, user=USER)
    process = stackpeek.as_user(*PRIVILEGES[privilege]).process(pid)
    assert read_by(process) == {"perf", "proc"} and ends(process) == {"complete"}
    assert process["pause_ns"] == 0
    assert sum(has_chain(thread, "crunch", "worker") for thread in threads(process).values()) == 32


def test_threads_that_wait_for_a_processor_are_read_by_bpf(daemon, busy):
    process = daemon.client.process(busy(8, "taskset", "-c", "0"))
    running = [thread for thread in threads(process).values() if thread["state"] == "running"]
    assert len(running) == 8 and all(has_chain(thread, "crunch", "worker") for thread in running)
    assert "bpf" in {thread["read_by"] for thread in running} and process["pause_ns"] == 0


def test_without_perf_running_threads_are_stopped(plain, busy):
    pid = busy(32)
    process = plain.process(pid)
    assert read_by(process) == {"ptrace", "proc"} and ends(process) == {"complete"}
    assert sum(thread["stopped"] for thread in threads(process).values()) == 32
    assert ends(plain.process("--stop=never", pid)) == {"complete", "running"}


@pytest.mark.parametrize("mode, depth", [("spin", 600), ("spin", 100000), ("bulky", 3)])
def test_a_stack_deeper_than_a_sample_needs_no_stop(stackpeek, build, start, mode, depth):
    pid = start(build("deep.c"), mode, depth).pid
    wait_parked(pid, running=1)
    thread = only_thread(stackpeek.process("--stop=never", pid))
    assert (thread["read_by"], thread["end"]) == ("perf", "complete")
    assert functions(thread).count("descend") == depth + 1 and has_chain(thread, "descend", "main")


@pytest.mark.parametrize("stop", ["auto", "never"])
def test_a_deep_stack_in_motion_is_never_pieced_together(stackpeek, build, start, stop):
    pid = start(build("deep.c"), "swing", 1500).pid
    for _ in range(60):
        thread = only_thread(stackpeek.process("--no-source", f"--stop={stop}", pid))
        names = set(functions(thread))
        assert not {"at_left", "right"} <= names and not {"at_right", "left"} <= names
        assert thread["end"] in (["complete"] if stop == "auto" else ["complete", "running"])


def watch(client, witness):
    """Takes 100 snapshots a second while the witness gets work done, and gives its counts."""
    start = time.monotonic()
    for i in range(3000):
        time.sleep(max(0, start + i / 100 - time.monotonic()))
        assert ends(client.process("--no-source", witness.pid)) == {"complete"}
        if i >= 200 and (seen := counts_of(witness))["writes"] > 100 and seen["ticks"] >= 8:
            return seen
    pytest.fail(f"it does not get on: {seen}")


def test_writes_and_timers_are_undisturbed(either_way, build, start, stalled_for):
    seen = watch(either_way, start(build("witness.c", FRAME_POINTERS), "pipe", "timer"))
    assert (seen["short_writes"], seen["interrupted"], seen["bad_words"]) == (0, 0, 0)
    assert seen["latest_tick_ms"] < 100 + 1000 * stalled_for()


@pytest.mark.unsanitized
def test_without_bpf_and_perf_little_is_disturbed(plain, build, start, crowd, stalled_for):
    seen = watch(plain, start(build("witness.c", FRAME_POINTERS), "pipe", "timer"))
    print(seen)
    assert seen["short_writes"] <= 20 and seen["latest_tick_ms"] < 100 + 1000 * stalled_for()
    assert (seen["interrupted"], seen["bad_words"]) == (0, 0)
    pid = crowd(100, FRAME_POINTERS).pid
    before = times_scheduled(pid)
    assert ends(plain.process(pid)) == {"complete"} and times_scheduled(pid) == before


@pytest.mark.parametrize("option", ["--stop=always", "--freeze", "--engine=libunwind"])
def test_a_stop_restarts_waits_that_have_no_timeout(stackpeek, crowd, option):
    target = crowd(20)
    assert ends(stackpeek.process(option, target.pid)) == {"complete"}
    wait_parked(target.pid)
    assert not target.interrupted() and thread_state(target.pid) == "S"


@pytest.mark.parametrize("are_deleted", [False, True])
def test_each_thread_is_in_a_library_of_its_own(stackpeek, build, start, scratch, are_deleted):
    """With so many, files are opened ahead of the walks. Its user cannot open the deleted ones."""
    library = build("mappings.c", "-DLIBRARY", "-shared", "-fPIC")
    pid = start(build("mappings.c"), library, 150, 0, cwd=scratch, user=USER).pid
    wait_parked(pid)
    expected = eu_stack("-p", pid)
    for number in range(0, 150, 2) if are_deleted else []:
        (scratch / f"copy{number}.so").unlink()
    process = stackpeek.as_user(USER).process(pid)
    assert addresses(process) == expected and ends(process) == {"complete"}
    frames = [frame for stack in process["stacks"] for frame in stack["frames"]
              if frame.get("function") == "relay"]
    assert {frame["module"]: "line" in frame for frame in frames} == {
        f"copy{number}.so": not are_deleted or number % 2 == 1 for number in range(150)}
