"""Goroutines of stripped programs, against what their own runtimes say."""
import pytest

from go_tools import (DEBIAN, as_go_prints, ask_for_traceback, available, goroutine_in, goroutines,
                      parse_traceback, place, toolchain)
from harness import functions, has_chain, threads, wait_parked


@pytest.fixture
def go(request, public_dir):
    return toolchain(getattr(request, "param", DEBIAN), public_dir)


def with_go(*minors):
    return pytest.mark.parametrize("go", available(*minors), indirect=True)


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
    theirs = parse_traceback(ask_for_traceback(program))
    ours = {number: goroutine for number, goroutine in goroutines(process).items()
            if not goroutine.get("system")}
    assert sorted(ours) == sorted(theirs)
    for number, goroutine in theirs.items():
        if goroutine["status"][0] != "running":  # the one that wrote the traceback
            assert_same(ours[number], goroutine, minor)
    assert {thread["end"] for thread in threads(process).values()} == {"complete"}
    assert "notes" not in process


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
