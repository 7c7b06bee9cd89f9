"""Watching services, saving their problems, and printing what was saved."""
import json
import os
import random
import signal
import socket
import stat

import pytest
from harness import ROOT, USER, functions, thread_named, times_scheduled, wait_parked, wait_until
from monitoring import Monitor, own_copy
from profiles import folded, pprof_totals, samples_in

VERSION_1 = ROOT / "tests" / "data" / "deadlock-v1.stackpeek"
DUMPS = "[dumps]\ndirectory = {dumps}\n"


@pytest.fixture
def program(build, scratch):
    return own_copy(build("hangs.c"), scratch)


@pytest.fixture
def idle(build, start, scratch):
    """A process whose threads wait for ever in harmless ways."""
    process = start(own_copy(build("crowd.c"), scratch), 20, 4, scratch / "gauge")
    wait_parked(process.pid)
    return process


def shown(stackpeek, path):
    [process] = json.loads(stackpeek("show", "--format=json", path).stdout)["processes"]
    return process


def test_one_dump_for_each_problem(stackpeek, start_daemon, program, idle, start, scratch):
    config = f"""[service s]
                 target_executable = {program}, {idle.args[0]}
                 stuck_after = 3s
                 cpu_percent = 10
                 cpu_for = 2s\n{DUMPS}"""
    silent = socket.create_server(("127.0.0.1", 0))
    pids = {scene: start(program, scene, silent.getsockname()[1], user=USER).pid
            for scene in ("cycle", "slow", "vfork", "mixed")}
    for scene, pid in pids.items():
        wait_parked(pid, running=int(scene == "mixed"))
    monitor = Monitor(start_daemon, scratch, config)
    untouched = times_scheduled(idle.pid)
    monitor.wait_for("service_dumps_total", 4)
    monitor.wait_rounds(2)
    assert times_scheduled(idle.pid) == untouched
    files = {path.name.split("-")[1]: path for path in monitor.saved()}
    assert len(monitor.saved()) == 4 == monitor.metric("service_problems_total")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (monitor.dumps, *files.values())} == {
        0o700, 0o600}
    dumps = {trigger: shown(stackpeek, path) for trigger, path in files.items()}
    assert {trigger: process["pid"] for trigger, process in dumps.items()} == {
        "deadlock": pids["cycle"], "lock": pids["slow"], "uninterruptible": pids["vfork"],
        "cpu": pids["mixed"]}
    assert dumps["deadlock"]["deadlocks"] == stackpeek.process(pids["cycle"])["deadlocks"]
    assert "has waited for one lock" in stackpeek("show", files["lock"]).stdout
    assert thread_named(dumps["uninterruptible"], "vforker")["state"] == "uninterruptible"
    assert "spinner" in functions(thread_named(dumps["cpu"], "spinner"))
    assert [monitor.metric("service_stuck_threads", reason=reason)
            for reason in ("deadlock", "lock", "uninterruptible")] == [2, 213, 1]
    assert monitor.metric("service_deadlocks") == 1

    # The same deadlock in a new process, seen by a new daemon, is known. Another is not.
    monitor.daemon.process.terminate()
    monitor.daemon.process.wait()
    for pid in pids.values():
        os.killpg(pid, signal.SIGKILL)
    silent.close()
    monitor = Monitor(start_daemon, scratch, config)
    start(program, "cycle")
    other = start(program, "self")
    wait_until(lambda: "saved already" in monitor.daemon.log())
    monitor.wait_for("service_dumps_total", 1)
    assert len(monitor.saved()) == 5
    other.kill()
    monitor.wait_for("service_deadlocks", 1)


def test_a_deadlock_outlasts_a_stop_and_a_freeze(cgroup, start_daemon, program, start, scratch):
    target = start(program, "cycle")
    start(*cgroup("paused"), program, "cycle")
    freezer = cgroup.top / "paused/cgroup.freeze"
    monitor = Monitor(start_daemon, scratch, f"[service s]\ntarget_executable = {program}")
    monitor.wait_for("service_stuck_threads", 4, reason="deadlock")
    target.send_signal(signal.SIGSTOP)
    freezer.write_text("1")
    monitor.wait_rounds(4)
    assert monitor.metric("service_deadlocks") == 2
    snapshots = monitor.metric("service_snapshots_total")
    target.send_signal(signal.SIGCONT)
    freezer.write_text("0")
    wait_until(lambda: monitor.metric("service_snapshots_total") >= snapshots + 2)
    assert monitor.metric("service_deadlocks") == 2 == monitor.metric("service_problems_total")


def test_a_healthy_service_costs_no_dumps(start_daemon, program, idle, start, scratch):
    start(program, "contention")
    monitor = Monitor(start_daemon, scratch, f"""[service s]
                                                 target_executable = {program}, {idle.args[0]}
                                                 stuck_after = 2s\n{DUMPS}""")
    monitor.wait_rounds(5)
    assert monitor.metric("service_problems_total") == 0 and not monitor.saved()
    assert 0 < monitor.metric("service_snapshots_total") <= 4
    monitor.wait_for("capturers", 0)


def test_the_disk_limit_and_dump_on(start_daemon, program, start, scratch):
    (scratch / "dumps").mkdir(0o700)
    (scratch / "dumps" / "notes.stackpeek.txt").write_text("not ours" * 4096)
    for scene in "cycle", "self", "exited", "join", "vfork":
        wait_parked(start(program, scene).pid)
    monitor = Monitor(start_daemon, scratch, f"""[service s]
                                                 target_executable = {program}
                                                 stuck_after = 1s
                                                 dump_on = deadlock\n{DUMPS}limit = 8K""")
    monitor.wait_for("service_dumps_total", 4, trigger="deadlock")
    monitor.wait_for("service_problems_total", 1, trigger="uninterruptible")
    assert monitor.metric("service_dumps_total") == 4
    written = [line.split()[-1] for line in monitor.daemon.log().splitlines() if ": saved " in line]
    assert set(map(str, monitor.saved())) == set(written[-2:])
    assert sum(path.stat().st_blocks * 512 for path in monitor.saved()) <= 8192
    assert len(list(monitor.dumps.iterdir())) == 3


def test_a_service_without_a_process_is_logged_once(start_daemon, idle, scratch):
    monitor = Monitor(start_daemon, scratch, f"""[service present]
                                                 target_executable = {idle.args[0]}
                                                 [service absent]
                                                 target_executable = {scratch}/absent""")
    monitor.wait_rounds(1)
    assert monitor.daemon.log().count("has no process") == 1
    assert "service absent has no process" in monitor.daemon.log()


def test_a_file_of_version_1_in_every_format(stackpeek, scratch):
    process = shown(stackpeek, VERSION_1)
    forward, backward = (thread_named(process, name) for name in ("forward", "backward"))
    assert process["deadlocks"] == [{"threads": [forward["tid"], backward["tid"]]}]
    assert forward["waits_for"]["name"] == "second" and "forward" in functions(forward)
    assert "saved for service example" in stackpeek("show", VERSION_1).stdout
    assert samples_in(folded(stackpeek("show", "--format=folded", VERSION_1).stdout),
                      "pthread_mutex_lock") == 3
    for name in "a.pprof", "a.html":
        stackpeek("show", VERSION_1, "-o", scratch / name)
    assert pprof_totals(scratch, scratch / "a.pprof")["pthread_mutex_lock"] == 75
    assert '"bystander"' in (scratch / "a.html").read_text()


def test_several_files(stackpeek, scratch):
    paths = VERSION_1, scratch / "missing", VERSION_1
    result = stackpeek("show", "--format=json", *paths, status=1)
    assert json.loads(result.stdout)["processes"] == [shown(stackpeek, VERSION_1)] * 2
    assert "missing: No such file" in result.stderr
    assert stackpeek("show", VERSION_1, VERSION_1).stdout.count("saved for service example") == 2
    assert samples_in(folded(stackpeek("show", "--format=folded", VERSION_1, VERSION_1).stdout),
                      "pthread_mutex_lock") == 6


def test_damaged_files(stackpeek, scratch):
    whole, path = VERSION_1.read_bytes(), scratch / "damaged"
    for contents, message in [(b"", "not a snapshot"), (whole[:200], "cut short"),
                              (whole.replace(b" 1\n", b" 2\n", 1), "has version 2")]:
        path.write_bytes(contents)
        assert message in stackpeek("show", path, status=1).stderr
    generator = random.Random(1)
    for format in ["text", "json", "folded", "pprof", "flamegraph"] * 60:
        contents = bytearray(whole)
        contents[generator.randrange(len(whole))] = generator.randrange(256)
        path.write_bytes(contents)
        assert stackpeek("show", "--format", format, path, status=None).returncode in (0, 1)
