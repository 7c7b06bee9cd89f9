"""Live Windows programs under Wine, against the call chains in their source."""
import os
import shutil
import subprocess

import pytest

from harness import Processes, functions, has_chain, read_line, run, threads, wait_parked
from windows import LINES, build_roles

WINE = "/usr/lib/wine"
PARKED = "app::queue::Waiter<int>::wait", "app::queue::drain", "hidden", "app::park"
ENTRY = "BaseThreadInitThunk", "RtlUserThreadStart"


@pytest.fixture(scope="module")
def wine(public_dir):
    """wine(program) gives the id of its process once all its threads are parked."""
    prefix = public_dir / "wine"
    prefix.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix),
                   "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}
    quietly = {"env": environment, "stderr": subprocess.DEVNULL}

    def start(program):
        process = processes(f"{WINE}/wine64", program, ready=None, **quietly)
        for _ in range(6):
            read_line(process)
        wait_parked(process.pid)
        return process.pid

    with Processes() as processes:
        try:
            subprocess.run([f"{WINE}/wine64", "wineboot", "--init"], stdout=subprocess.DEVNULL,
                           check=True, timeout=200, **quietly)
            yield start
        finally:
            # It ends the processes of this prefix, and no others.
            run(f"{WINE}/wineserver64", "--kill", env=environment, status=None)
            run(f"{WINE}/wineserver64", "--wait", env=environment)
    shutil.rmtree(prefix)


@pytest.fixture(scope="module", params=["-O2", "-O0"])
def roles(request, wine, public_dir):
    return wine(build_roles(public_dir, request.param))


def stack_through(process, name):
    [stack] = [thread for thread in threads(process).values() if name in functions(thread)]
    assert stack["end"] == "complete", functions(stack)
    return stack


def place_of(stack, name):
    frame = stack["frames"][functions(stack).index(name)]
    return frame["file"], frame["line"]


def test_from_the_system_call_to_the_entry(either_way, roles):
    process = either_way.process(roles)
    stack = stack_through(process, "start")
    assert functions(stack)[-10:] == ["NtDelayExecution", "Sleep", *PARKED, "variable_frame",
                                      "start", *ENTRY]
    assert stack["frames"][0]["module"] == "libc.so.6" and not process.get("notes")
    assert [place_of(stack, name) for name in PARKED] == \
        [(str(LINES[name][0]), LINES[name][1]) for name in PARKED]
    assert place_of(stack, "Sleep")[0].endswith("sync.c")
    assert stack["frames"][-1]["method"] == "pe_table"


def test_every_unwind_code(stackpeek, roles):
    assert has_chain(stack_through(stackpeek.process(roles), "by_assembly"), "park_from_assembly",
                     "with_chained_entry", "with_machine_frame", "with_far_saves",
                     "with_saves_above_frame", "with_saves", "with_frame_register", "by_assembly",
                     *ENTRY)


def test_exception_handler(stackpeek, roles):
    stack = stack_through(stackpeek.process(roles), "on_exception")
    assert has_chain(stack, "KiUserExceptionDispatcher", "store", "by_exception", *ENTRY)
    assert place_of(stack, "store")[1] == LINES["store"][1]


@pytest.mark.parametrize("inner, outer", [("on_apc", "by_apc"), ("on_message", "by_window")])
def test_called_back_from_the_unix_side(stackpeek, roles, inner, outer):
    assert has_chain(stack_through(stackpeek.process(roles), inner), outer, *ENTRY)


def test_fiber(stackpeek, roles):
    assert functions(stack_through(stackpeek.process(roles), "on_fiber"))[-2:] == \
        ["on_fiber", "start_fiber"]


def test_names_only_and_stopped(stackpeek, roles):
    stack = stack_through(stackpeek.process(roles, "--no-source", "--stop=always"), "start")
    assert has_chain(stack, "Sleep", "hidden", "app::park", "variable_frame", "start", *ENTRY)
    assert "(roles.exe)" in stackpeek.snap(roles).stdout


def test_dwarf(stackpeek, wine, public_dir):
    pid = wine(build_roles(public_dir, target="x86_64-w64-mingw32", link=["/debug:dwarf"]))
    stack = stack_through(stackpeek.process(pid), "start")
    assert [(frame["function"].rstrip("()"), frame["line"]) for frame in stack["frames"][-8:-4]] \
        == [(name, LINES[name][1]) for name in PARKED]


def test_without_its_pdb(stackpeek, wine, public_dir):
    program = build_roles(public_dir, link=["/debug", "/export:start"])
    program.with_suffix(".pdb").unlink()
    process = stackpeek.process(wine(program))
    assert has_chain(stack_through(process, "start"), "Sleep", None, None, None, "start", *ENTRY)
    assert process["notes"] == ["roles.exe: roles.pdb is neither beside it nor in a --debug-dir"]
