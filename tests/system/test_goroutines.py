"""Goroutines of stripped programs, against what their own runtimes say."""
import random
import re
import signal
import sys
import time

import pytest

from go_tools import (as_go_prints, ask_for_traceback, goroutine_in, goroutines, parse_traceback,
                      place, with_go)
from harness import (OTHER_USER, USER, children, functions, has_chain, run, thread_ids, threads,
                     wait_parked)


def start_parked(start, *command, **how):
    program = start(*command, **how)
    wait_parked(program.pid)
    return program


def assert_same(ours, theirs, minor):
    assert ours["end"] == "complete"
    assert ours.get("wait_reason", ours["state"]) == theirs["status"][0]
    assert ours.get("locked", False) == ("locked to thread" in theirs["status"])
    frames = as_go_prints(ours)
    if minor <= 15:  # these show a function of the runtime if it is inlined
        theirs["frames"] = [at for at in theirs["frames"] if at[0] != "runtime.goparkunlock"]
    assert (frames[:len(theirs["frames"])] if theirs["is_cut"] else frames) == theirs["frames"]
    if "creator" in theirs:
        assert place(ours["created_by"]) == theirs["creator"]
        assert ours.get("parent") == theirs["parent"]
    assert ours["id"] != 1 or "created_by" not in ours


def assert_equal_to_traceback(process, program, minor):
    traceback = ask_for_traceback(program)
    theirs = parse_traceback(traceback)
    ours = {number: goroutine for number, goroutine in goroutines(process).items()
            if not goroutine.get("system")}
    assert sorted(ours) == sorted(theirs)
    for number, goroutine in theirs.items():
        if goroutine["status"][0] != "running":  # the one that wrote the traceback
            assert_same(ours[number], goroutine, minor)
    assert {thread["end"] for thread in threads(process).values()} == {"complete"}
    assert "notes" not in process
    waiters = ("awaitPlain", "mutex"), ("awaitWriter", "rwmutex"), ("awaitReader", "rwmutex"), \
        ("awaitRoom", "channel"), ("park", "channel")
    addresses = re.search("^addresses (.*)", traceback, re.M)[1].split()
    for (name, kind), address in zip(waiters, addresses, strict=True):
        assert {tuple(goroutine["waits_for"].values()) for goroutine in ours.values()
                if "main." + name in functions(goroutine)} == {(kind, address)}
    for name in "main.choose", "main.group", "main.nilChannel", "main.sleep":
        assert "waits_for" not in goroutine_in(process, name)


@with_go()
def test_equal_to_the_runtimes_own_traceback(go, stackpeek, start):
    program = start_parked(start, go.build("zoo"), "zoo")
    process = stackpeek.process(program.pid)
    assert_equal_to_traceback(process, program, go.minor)
    assert not any(thread["stopped"] for thread in threads(process).values())
    assert functions(goroutine_in(process, "main.veryDeep")).count("main.recurse") == 20001
    if go.minor >= 9:
        assert goroutine_in(process, "main.labelled")["labels"] == {
            "user": "ada", "route": '/a "b"'}
        assert goroutine_in(process, "main.manyLabels")["labels"] == {
            f"key{i}": str(i * i) for i in range(27)}
    for function in "main.locked", "main.inSyscall":
        assert goroutine_in(process, function)["tid"] in threads(process)
    reader = goroutine_in(process, "main.inSyscall")
    assert has_chain(threads(process)[reader["tid"]], *functions(reader))
    assert threads(process)[reader["tid"]]["syscall"] == "read"


@with_go(long=(12, 26))
@pytest.mark.parametrize("flags, link, cgo", [
    (["-buildmode=pie"], "-s -w -linkmode=external", True),
    (["-buildmode=pie"], "-s -w -linkmode=external -extldflags=-fuse-ld=lld", True),
    ([], "", False),
], ids=["external-pie", "lld-pie", "unstripped"])
def test_ways_to_link(go, stackpeek, start, flags, link, cgo):
    program = start_parked(start, go.build("zoo", *flags, link=link, cgo=cgo), "zoo")
    assert_equal_to_traceback(stackpeek.process(program.pid), program, go.minor)


def test_trimpath_and_internal_pie(go, stackpeek, start):
    program = start_parked(start, go.build("zoo", "-trimpath", "-buildmode=pie"), "zoo")
    assert_equal_to_traceback(stackpeek.process(program.pid), program, go.minor)


@pytest.mark.parametrize("option", ["--stop=auto", "--stop=never", "--stop=always", "--freeze"])
def test_each_way_to_look(go, either_way, start, option):
    program = start_parked(start, go.build("zoo"), "zoo")
    for _ in range(2):  # the second finds a daemon warm
        process = either_way.process(option, program.pid)
        assert_equal_to_traceback(process, program, go.minor)
        wait_parked(program.pid)
    assert all(thread["stopped"] == (option in ("--stop=always", "--freeze"))
               for thread in threads(process).values())


@pytest.mark.parametrize("user", [USER, OTHER_USER])
def test_with_less_privilege(go, stackpeek, start, user):
    """Another user may not open the process's memory, so each read goes through the capturer."""
    program = start_parked(start, go.build("zoo"), "zoo", user=USER)
    process = stackpeek.as_user(user, ["sys_ptrace"]).process("--stop=always", program.pid)
    assert_equal_to_traceback(process, program, go.minor)


def test_in_namespaces_of_pids_and_time(go, stackpeek, start):
    outer = start("unshare", "--pid", "--fork", "--time", "--monotonic=86400",
                  go.build("zoo"), "zoo")
    [pid] = children(outer.pid)
    wait_parked(pid)
    process = stackpeek.process(pid)
    assert threads(process)[goroutine_in(process, "main.inSyscall")["tid"]]["syscall"] == "read"
    assert 0 < goroutine_in(process, "main.sleep")["waited_ms"] < 60000


def test_how_long_it_has_waited(go, stackpeek, start):
    zoo, began = go.build("zoo"), time.monotonic()
    program = start_parked(start, zoo, "zoo")  # it has collected by now
    time.sleep(0.2)
    waited = goroutine_in(stackpeek.process(program.pid), "main.sleep")["waited_ms"]
    assert 200 <= waited <= 1000 * (time.monotonic() - began)


def test_a_choice_of_threads_gives_their_goroutines(go, stackpeek, start):
    program = start_parked(start, go.build("zoo"), "zoo")
    reader = goroutine_in(stackpeek.process(program.pid), "main.inSyscall")
    chosen = goroutines(stackpeek.process("--thread", reader["tid"], program.pid))
    assert [goroutine["frames"] for goroutine in chosen.values()] == [reader["frames"]]


def test_the_text_leaves_out_what_go_does(go, stackpeek, start):
    program = start_parked(start, go.build("zoo"), "zoo")
    text = stackpeek.snap(program.pid).stdout
    assert re.search(r"^5 goroutines, chan receive: \d+, \d+, \d+, \d+, \.\.\.\n"
                     r"  #0    main.park at exhibits.go:15 \(zoo\)\n"
                     r"  created by main.twins at exhibits.go:\d+\n", text, re.M)
    assert "main.innermost [inlined] at exhibits.go:18" in text
    assert '  labels: route=/a "b", user=ada\n' in text
    whole = stackpeek.snap("--runtime", program.pid).stdout
    for hidden in "runtime.forcegchelper", "runtime.gopark", "main.byValue.wait-fm":
        assert hidden not in text and hidden in whole


def test_a_crowd_is_grouped(go, either_way, start):
    program = start_parked(start, go.build("zoo"), "crowd", 70000)
    stacks = either_way.process(program.pid)["stacks"]
    assert [len(stack["goroutines"]) for stack in stacks[:3]] == [35000, 17500, 17500]
    ids = [goroutine["id"] for goroutine in stacks[0]["goroutines"]]
    assert ids == sorted(set(ids))


def test_a_core_has_the_same_goroutines(go, stackpeek, start, scratch):
    program = start_parked(start, go.build("zoo"), "zoo")
    run("gcore", "-o", scratch / "core", program.pid)
    process = stackpeek.process("--core", scratch / f"core.{program.pid}")
    wait_parked(program.pid)
    assert_equal_to_traceback(process, program, go.minor)


def test_a_grant_of_stacks_shows_no_labels_or_addresses(go, start, start_daemon, scratch):
    program = start_parked(start, go.build("zoo"), "zoo", user=USER)
    (config := scratch / "config").write_text(
        f"[grant stacks]\nuser = {OTHER_USER}\ntarget_user = {USER}\n")
    agent = start_daemon("--config", config).client.as_user(OTHER_USER)
    text = agent.snap(program.pid).stdout
    assert "goroutines wait on one channel" in text and " at 0x" not in text
    labelled = goroutine_in(agent.process(program.pid), "main.labelled")
    assert "labels" not in labelled and labelled["waits_for"] == {"kind": "channel"}


def test_a_scribbled_heap_costs_only_goroutines(go, stackpeek, start):
    program = start_parked(start, go.build("zoo"), "zoo")
    program.send_signal(signal.SIGSTOP)
    wait_parked(program.pid)
    chance, heap, counts = random.Random(5), 0xc000000000, []
    with open(f"/proc/{program.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(heap)
        words = memoryview(memory.read(1 << 21)).cast("Q")
        used = [index for index, word in enumerate(words) if word]
        for _ in range(40):
            for index in chance.sample(used, 150):
                value = chance.choice([words[chance.choice(used)], chance.getrandbits(64), 0, 4])
                memory.seek(heap + 8 * index)
                memory.write(value.to_bytes(8, "little"))
            process = stackpeek.process(program.pid)
            assert len(threads(process)) == len(thread_ids(program.pid))
            counts.append(sum(len(stack.get("goroutines", [])) for stack in process["stacks"]))
    assert counts[0] > 30


def own_functions(stack):
    return [frame["function"] for frame in stack["frames"] if frame.get("kind") != "go_wrapper"
            and re.match(r"c_|main\.[a-z]+[A-Z][a-zA-Z]*$", frame.get("function", ""))]


@with_go()
def test_from_go_into_c_and_back(go, stackpeek, start):
    # Go's own names need no symbols, but C's do.
    program = start_parked(start, go.build("mixed", link="-w", cgo=True))
    process = stackpeek.process(program.pid)
    stacks = [own_functions(goroutine) for goroutine in goroutines(process).values()
              if not goroutine.get("system") and goroutine["id"] != 1]
    relay = ["main.goRelay", "c_relay"]
    assert sorted(stacks) == sorted([
        ["c_sleep", "main.sleepInC"], ["c_sleep", *relay, "main.sleepInCallback"],
        [*relay, *relay, "main.parkInCallback"], [*relay, "c_thread"]])
    assert {stack["end"] for stack in process["stacks"]} == {"complete"}
    sleeper = goroutine_in(process, "main.sleepInCallback")
    assert threads(process)[sleeper["tid"]]["frames"] == sleeper["frames"]
    assert not any(thread["stopped"] for thread in threads(process).values())


def test_cgo_linked_statically(go, stackpeek, start):
    program = start_parked(start, go.build("mixed", link="-s -w -extldflags=-static", cgo=True))
    sleeper = goroutine_in(stackpeek.process(program.pid), "main.sleepInCallback")
    assert own_functions(sleeper) == ["main.goRelay", "main.sleepInCallback"]
    assert sleeper["end"] == "complete"


def test_running_in_c(go, either_way, start):
    program = start(go.build("mixed", link="-w", cgo=True), "spin")
    wait_parked(program.pid, running=1)
    for option in "--stop=auto", "--stop=always", "--freeze":
        spinner = goroutine_in(either_way.process(option, program.pid), "main.spinInC")
        assert (own_functions(spinner), spinner["end"]) == (["c_spin", "main.spinInC"], "complete")


@with_go(long=(26,))
def test_a_plugin(go, stackpeek, start):
    plugin = go.build("plugin", "-buildmode=plugin", cgo=True)
    program = start_parked(start, go.build("host", cgo=True), plugin)
    process = stackpeek.process(program.pid)
    waiter = goroutine_in(process, "main.waitInHost")
    assert [(frame["function"].rpartition(".")[2], frame["module"], frame["line"])
            for frame in waiter["frames"] if frame["kind"] == "go"] == [
        ("waitInHost", "host", 10), ("inPlugin", "plugin", 4), ("Run", "plugin", 8)]
    assert waiter["end"] == "complete" and "notes" not in process


@with_go(long=(26,))
def test_a_shared_library_in_python(go, stackpeek, start):
    library = go.build("shared", "-buildmode=c-shared", cgo=True)
    program = start_parked(start, sys.executable, "-c",
                           f"import ctypes; ctypes.CDLL('{library}').Serve()")
    process = stackpeek.process(program.pid)
    assert goroutine_in(process, "main.background")["wait_reason"] == "sleep"
    server = goroutine_in(process, "main.Serve")
    assert "Py_BytesMain" in functions(server) and server["end"] == "complete"
    assert server["tid"] == program.pid
