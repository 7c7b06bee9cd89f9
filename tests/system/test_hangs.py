"""What threads wait for, deadlocks, --repeat and grouping across processes."""
import fcntl
import os
import re
import shutil
import socket
import subprocess

import pytest

from cores import compressed, dumping_in, gdb_core, kernel_core
from harness import (I386, USER, children, read_line, run, thread_named, threads, wait_parked,
                     wait_until)

BUILDS = {"glibc": ((), "gcc"), "stripped static": (("-s", "-static"), "gcc"),
          "i386": (("-s", *I386), "gcc"),
          "frame pointers": (("-O0",), "gcc"), "musl": (("-s",), "musl-gcc")}


@pytest.fixture
def scene(build, start):
    def play(*arguments, kind="glibc", prefix=(), **how):
        flags, compiler = BUILDS[kind]
        process = start(*prefix, build("hangs.c", *flags, compiler=compiler), *arguments, **how)
        wait_parked(children(process.pid)[0] if prefix else process.pid)
        return process
    return play


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0), backlog=1) as listener:
        yield listener.getsockname()[1]


def waits(process):
    return {thread["name"]: thread.get("waits_for") for thread in threads(process).values()}


def deadlocks(process):
    return [sorted(threads(process)[tid]["name"] for tid in deadlock["threads"])
            for deadlock in process.get("deadlocks", [])]


def tid(process, name):
    return thread_named(process, name)["tid"]


def gdb_numbers(pid, *expressions):
    commands = [word for expression in expressions for word in ("-ex", f"p/d {expression}")]
    output = run("gdb", "-nx", "-batch", "-p", pid, *commands).stdout
    return [int(number) for number in re.findall(r"^\$\d+ = (\d+)", output, re.M)]


def test_owners_are_those_that_gdb_shows(either_way, scene):
    target = scene("rwlock")
    process = either_way.process(target.pid)
    found = waits(process)
    assert [found["writer"]["owner"], int(found["writer"]["address"], 16),
            found["reader"]["owner"], int(found["reader"]["address"], 16)] == gdb_numbers(
        target.pid, "first.__data.__owner", "(long)&first", "table_lock.__data.__cur_writer",
        "(long)&table_lock")
    assert found["next_writer"] == found["reader"]
    assert (found["reader"]["kind"], found["reader"]["name"]) == ("rwlock", "table_lock")
    assert deadlocks(process) == [["reader", "writer"]]


@pytest.mark.parametrize("kind, mutex", [
    *(("glibc", mutex) for mutex in ("normal", "recursive", "errorcheck", "robust", "inherit")),
    ("stripped static", "normal"), ("frame pointers", "normal"), ("i386", "normal"),
    *(("musl", mutex) for mutex in ("recursive", "errorcheck", "robust"))])
def test_a_cycle(stackpeek, scene, kind, mutex):
    process = stackpeek.process(scene("cycle", mutex, kind=kind).pid)
    assert deadlocks(process) == [["backward", "forward"]]
    assert waits(process)["bystander"]["owner"] == tid(process, "forward")
    assert not any(thread["stopped"] for thread in threads(process).values())


def test_a_default_mutex_of_musl_has_no_owner(stackpeek, scene):
    process = stackpeek.process(scene("cycle", kind="musl").pid)
    assert waits(process)["forward"]["kind"] == "mutex" and "owner" not in waits(process)["forward"]
    assert not deadlocks(process)


@pytest.mark.parametrize("option", ["--stop=auto", "--stop=never", "--stop=always", "--freeze"])
@pytest.mark.parametrize("name, expected", [
    ("self", [["twice"]]), ("exited", [["bystander"]]), ("join", [["joined", "joiner"]]),
    ("timed", [])])
def test_other_deadlocks(stackpeek, scene, name, expected, option):
    process = stackpeek.process(scene(name, kind="stripped static").pid, option)
    assert deadlocks(process) == expected
    if name == "exited":
        assert waits(process)["bystander"]["holder"] == "exited_thread"


@pytest.mark.parametrize("kind, name, expected", [
    ("musl", "join", ["joined", "joiner"]), ("i386", "join", ["joined", "joiner"]),
    ("i386", "rwlock", ["reader", "writer"])])
def test_other_layouts(stackpeek, scene, kind, name, expected):
    assert deadlocks(stackpeek.process(scene(name, "errorcheck", kind=kind).pid)) == [expected]


def test_many_condition_variables(stackpeek, scene):
    process = stackpeek.process(scene("conditions").pid)
    assert {thread["waits_for"]["name"] for thread in threads(process).values()
            if thread["name"] == "own_condition"} == \
        {"wakeups", *(f"wakeups+{48 * i:#x}" for i in range(1, 12))}


def test_an_owner_that_was_not_asked_for_has_not_exited(stackpeek, scene):
    target = scene("cycle")
    process = stackpeek.process(target.pid, "--thread", "bystander")
    assert not deadlocks(process)
    assert waits(process)["bystander"]["owner"] == tid(stackpeek.process(target.pid), "forward")


@pytest.mark.parametrize("name", ["cycle", "exited", "kinds"])
def test_a_container_from_the_host(stackpeek, scene, name):
    outer = scene(name, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    [pid] = children(outer.pid)
    process = stackpeek.process(pid)
    assert deadlocks(process) == \
        {"cycle": [["backward", "forward"]], "exited": [["bystander"]], "kinds": []}[name]
    if name == "cycle":
        assert waits(process)["forward"]["owner"] == tid(process, "backward") > 100
    if name == "kinds":
        assert [waits(process)["parent"]["owner"]] == children(pid)


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_a_deadlock_in_a_core(stackpeek, scene, scratch, dump):
    target = scene("cycle", **dumping_in(scratch))
    live = stackpeek.process(target.pid)
    core = dump(target, scratch)
    for file in core, compressed(core):
        read = stackpeek.process("--core", file)
        assert [sorted(each["threads"]) for each in read["deadlocks"]] == \
            [sorted(live["deadlocks"][0]["threads"])]
        assert threads(read)[tid(live, "forward")]["waits_for"] == waits(live)["forward"]


@pytest.mark.parametrize("kind", ["glibc", "stripped static", "musl", "i386"])
def test_kinds_of_waits(stackpeek, scene, kind):
    target = scene("kinds", kind=kind)
    found = waits(stackpeek.process(target.pid))
    assert found["sleeper"] == {"kind": "sleep", "duration_ns": 5000 * 10**9}
    assert (found["parent"]["kind"], [found["parent"]["owner"]]) == ("child", children(target.pid))
    for name, what in ("drinker", "read"), ("poller", "read"), ("pourer", "write"):
        assert (found[name]["kind"], found[name]["object"]) == (what, "pipe")
        assert found[name]["path"] == os.readlink(f"/proc/{target.pid}/fd/{found[name]['fd']}")
    assert found["acceptor"]["kind"] == "accept"
    socket.create_connection(("127.0.0.1", int(found["acceptor"]["path"].split("127.0.0.1:")[1])))
    wait_until(lambda: "acceptor" not in waits(stackpeek.process(target.pid)))
    if kind != "musl":
        assert found["condition"]["kind"] == "condition"
        assert (found["excluded"]["kind"], found["excluded"]["holder"]) == ("rwlock", "readers")
    if kind == "glibc":
        assert (found["condition"]["name"], found["semaphore"]["name"]) == ("wakeup", "tokens")
        assert found["semaphore"]["kind"] == "semaphore"


def test_who_blocks_the_most(either_way, scene, server):
    target = scene("slow", server)
    holder = tid(either_way.process(target.pid), "holder")
    assert either_way.snap(target.pid).stdout.splitlines()[1].startswith(
        f"212 threads wait for the mutex cache_lock, held by thread {holder} (holder), "
        f"which waits to read from 127.0.0.1:{server} ")


def test_peers(stackpeek, scene, server, scratch):
    found = waits(stackpeek.process(scene("connect", server).pid))["caller"]
    assert (found["kind"], found["peer"]) == ("connect", f"127.0.0.1:{server}")
    with socket.create_server(path := str(scratch / "s"), family=socket.AF_UNIX) as listener:
        target = scene("unix", path)
        with listener.accept()[0]:
            assert waits(stackpeek.process(target.pid))["unix_reader"]["peer"] == path


CONNECTED = """if True:
    import socket, sys
    listener = socket.create_server((sys.argv[1], 0), family=int(sys.argv[2]))
    others = [socket.create_connection(listener.getsockname()[:2]) for _ in range(100)]
    ours = socket.socket(int(sys.argv[3]))
    ours.connect((sys.argv[4], listener.getsockname()[1]))
    print(ours.getsockname()[1], ours.getpeername()[1], flush=True)
    ours.recv(1)"""


@pytest.mark.parametrize("namespace", ["the same", "another"])
@pytest.mark.parametrize("arguments, host", [
    (("127.0.0.1", socket.AF_INET, socket.AF_INET, "127.0.0.1"), "127.0.0.1"),
    (("::1", socket.AF_INET6, socket.AF_INET6, "::1"), "[::1]"),
    (("127.0.0.1", socket.AF_INET, socket.AF_INET6, "::ffff:127.0.0.1"), "127.0.0.1")])
def test_both_ends_of_a_connection(stackpeek, start, arguments, host, namespace):
    target = start("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-",
                   "/usr/bin/python3", "-c", CONNECTED, *arguments, ready=None)
    own, peer = read_line(target).split()
    wait_parked(target.pid)
    if namespace == "the same":
        stackpeek = stackpeek.under("nsenter", "--target", target.pid, "--net")
    [found] = waits(stackpeek.process("--no-source", target.pid)).values()
    assert (found["path"], found["peer"]) == (f"{host}:{own}", f"{host}:{peer}")


def test_file_locks(stackpeek, scene, scratch):
    with open(scratch / "locked", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        fcntl.lockf(file, fcntl.LOCK_EX)
        found = waits(stackpeek.process(scene("files", file.name).pid))
    for name in "flocker", "ranger":
        assert (found[name]["kind"], found[name]["path"], found[name]["owner"]) == \
            ("file_lock", file.name, os.getpid())


def test_kernel_frames_in_state_d(stackpeek, scene):
    target = scene("vfork", user=USER)
    thread = thread_named(stackpeek.process(target.pid), "vforker")
    with open(f"/proc/{target.pid}/task/{thread['tid']}/stack") as stack:
        assert thread["kernel_frames"] == re.findall(r"\] ([^+]+)\+", stack.read()) != []
    assert re.search(r"  kernel \w+\n  #0 ", stackpeek.snap(target.pid).stdout)
    limited = thread_named(stackpeek.as_user(USER).process(target.pid), "vforker")
    assert len(limited.get("kernel_frames", [])) <= 1


@pytest.mark.parametrize("count", [500, pytest.param(10000, marks=pytest.mark.long)])
@pytest.mark.parametrize("option", ["--stop=auto", "--stop=always"])
def test_contention_is_never_a_deadlock(daemon, build, start, option, count):
    target = start("nice", "-n", 19, build("hangs.c"), "contention")
    owners = 0
    for _ in range(count):
        process = daemon.client.process(target.pid, "--no-source", option)
        assert "deadlocks" not in process
        for thread in threads(process).values():
            wait = thread.get("waits_for", {})
            assert wait.get("owner") != thread["tid"] and wait.get("holder") != "exited_thread"
            owners += "owner" in wait
    assert owners > count // 4


@pytest.mark.parametrize("option", ["--stop=auto", "--stop=always"])
def test_repeat(either_way, build, start, option):
    target = start(build("hangs.c"), "mixed")
    wait_parked(target.pid, running=1)
    process = either_way.process(target.pid, "--repeat", 3, option)
    assert process["looks"] == 3
    assert {thread["name"]: thread["progress"] for thread in threads(process).values()} == \
        {"hangs": "still", "sleeper": "still", "ticker": "moving", "spinner": "busy"}
    assert thread_named(process, "spinner")["busy_in"] == "spinner"
    wait_parked(target.pid, running=1)
    text = either_way.snap(target.pid, "--repeat", 3, "--interval", "100ms").stdout
    assert "2 never moved, 1 ran a little, 1 busy" in text and "of a CPU, in spinner" in text


def test_equal_stacks_are_grouped_across_processes(stackpeek, build, start, scratch):
    program = shutil.copy(build("hangs.c"), scratch / f"h{os.getpid()}")
    pids = [start(program, "self").pid for _ in range(3)] + \
        [start(program, "none").pid for _ in range(20)]
    for pid in pids:
        wait_parked(pid)
    text = stackpeek.snap("--name", program.name).stdout
    assert text.startswith(f"23 processes ({program.name}): 26 threads")
    assert re.findall(r"^(\d+) threads?, ", text, re.M) == ["20", "3", "3"]
    assert text.count("Deadlock: a thread waits for itself") == 3
    assert len(stackpeek.json("--name", program.name)["processes"]) == 23


@pytest.mark.parametrize("flags, lock", [(("-s",), r"at transfer\+0x\w+"),
                                         ((), r"bank::(savings|checking)\+0x8")])
def test_a_deadlock_of_std_mutex(stackpeek, build, start, flags, lock):
    target = start(build("transfer.cc", *flags))
    wait_parked(target.pid)
    lines = stackpeek.snap(target.pid).stdout.splitlines()
    assert lines[1] == "Deadlock: 2 threads wait for one another"
    line = rf"  thread (\d+) \(transfer\) waits for the mutex {lock}, held by thread (?P<by>\d+) "
    one, other = (re.match(line, each) for each in lines[2:4])
    assert (one[1], other[1]) == (other["by"], one["by"])


def test_redis_on_a_full_pipe(stackpeek, start, scratch):
    reader = start("sleep", 999, ready=None)
    fcntl.fcntl(reader.stdin, fcntl.F_SETPIPE_SZ, 4096)
    redis = start("redis-server", "--port", 0, "--unixsocket", "s", "--loglevel", "debug",
                  ready=None, stdout=reader.stdin, cwd=scratch)
    wait_until((scratch / "s").exists)
    start("redis-cli", "-s", scratch / "s", "eval", "for i=1,999 do redis.log(3, 'noise') end", 0,
          ready=None, stdout=subprocess.DEVNULL)
    line = f"Thread {redis.pid} (redis-server) waits to write to a full pipe (fd 1), " \
        f"whose reader is process {reader.pid} (sleep)"
    wait_until(lambda: stackpeek.snap(redis.pid).stdout.splitlines()[1] == line)


def test_a_go_program_that_leaks_goroutines(stackpeek, start, scratch, request):
    source = request.config.rootpath / "tests/targets/go/leak/main.go"
    run("go", "build", "-ldflags=-s -w", "-o", scratch / "leak", source)
    target = start(scratch / "leak", **dumping_in(scratch))
    wait_parked(target.pid)
    for what in [target.pid], ["--core", gdb_core(target, scratch)]:
        lines = re.sub(r"0x\w+|:\d+", "", stackpeek.snap(*what).stdout).splitlines()
        assert lines[2:4] == [
            "300 goroutines each wait on their own channel (chan send), in main.fetch at main.go",
            "40 goroutines wait on the channel at  (chan receive), in main.work at main.go"]
        assert re.match(r"7 goroutines wait on the mutex .* in main.count ", lines[4])
