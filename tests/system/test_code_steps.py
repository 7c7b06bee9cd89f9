"""Live stacks that need frame sizes from code, against call chains that are known."""
import re

import pytest

from chains import PARKED, RUNNING, assert_chains, frame_addresses, start_chains
from harness import I386, run, thread_named, times_scheduled, wait_parked
from oracles import addresses, eu_stack

NO_CFI = "-fno-asynchronous-unwind-tables -g0"
FRAME_POINTERS = "-fno-omit-frame-pointer"


def compiled(build, source, command):
    compiler, *flags = command.split()
    return build(source, *flags, compiler=compiler)


@pytest.mark.parametrize("command", [
    f"gcc {FRAME_POINTERS}", "gcc -O0", f"gcc {FRAME_POINTERS} -s", f"clang {FRAME_POINTERS}",
    f"gcc {NO_CFI}", f"clang {NO_CFI} -s",
    "musl-gcc", "musl-gcc -static", f"musl-gcc {FRAME_POINTERS} -s", f"musl-gcc {NO_CFI} -s",
    f"musl-gcc {NO_CFI} -static -s", f"musl-gcc {NO_CFI} {FRAME_POINTERS} -static -s"])
def test_whole_stacks_with_no_stop(stackpeek, build, start, command):
    pid, chains = start_chains(start, compiled(build, "chains.c", command), PARKED)
    wait_parked(pid)
    before = times_scheduled(pid)
    process = stackpeek.process("--stop=never", pid)
    assert times_scheduled(pid) == before
    assert_chains(process, chains)
    methods = {frame["method"] for stack in process["stacks"] for frame in stack["frames"]}
    assert "code" in methods and "frame_pointer" not in methods


@pytest.mark.parametrize("command", ["musl-gcc", f"musl-gcc {NO_CFI} -static -s"])
def test_running_threads_on_musl(stackpeek, build, start, command):
    pid, chains = start_chains(start, compiled(build, "chains.c", command), RUNNING)
    for _ in range(10):
        assert_chains(stackpeek.process("--no-source", pid), chains)


@pytest.mark.parametrize("command", [
    f"gcc {FRAME_POINTERS}", "clang", f"gcc {NO_CFI} -s", f"musl-gcc {NO_CFI} -static -s"])
def test_alloca_over_dead_frames_is_never_guessed(stackpeek, build, start, command):
    pid, chains = start_chains(start, compiled(build, "chains.c", command), ["bare_alloca"],
                               user=61001)
    wait_parked(pid)
    owner = stackpeek.as_user(61001)  # who has no other way to the registers than a stop
    short = thread_named(owner.process("--stop=never", pid), "bare_alloca")
    whole = owner.process(pid)
    assert_chains(whole, chains)
    found = frame_addresses(short)
    assert found == frame_addresses(thread_named(whole, "bare_alloca"))[:len(found)]
    assert short["end"] == "needs_registers"


def test_a_crowd_with_frame_pointers_is_not_woken(either_way, build, start, scratch):
    pid = start(build("crowd.c", FRAME_POINTERS), 100, 8, scratch / "gauge").pid
    wait_parked(pid)
    before = times_scheduled(pid)
    process = either_way.process(pid)
    assert times_scheduled(pid) == before
    assert addresses(process) == eu_stack("-p", pid)


def single_step(build_dir, *arguments, wrong_allowed=0):
    output = run(build_dir / "tests/tools/single_step", *arguments, env={}).stdout
    steps, incomplete, wrong = map(int, re.findall(r"\d+", output.splitlines()[-1]))
    assert steps > 5000 and wrong <= wrong_allowed, output
    return incomplete, output


@pytest.mark.parametrize("command", [
    "gcc -s -fuse-ld=lld", f"gcc -s -fuse-ld=mold {NO_CFI}", f"clang -no-pie {FRAME_POINTERS}",
    "musl-gcc -static", f"musl-gcc -static -s {NO_CFI}", f"musl-gcc -O0 -s {NO_CFI}",
    pytest.param("gcc -static", marks=pytest.mark.long)])
def test_every_instruction_has_its_whole_stack(build_dir, build, command):
    incomplete, output = single_step(build_dir, "--skip-loader",
                                     compiled(build, "steps.c", command))
    assert incomplete == 0, output


# _start's CFI also covers a routine of two instructions that it calls, and calls that outermost.
# The gaps are at the start of a thread, and in main before it has saved its unaligned sp.
@pytest.mark.parametrize("flags", ["", f"-s {NO_CFI}"])
def test_nearly_every_instruction_on_i386(build_dir, build, flags):
    incomplete, output = single_step(build_dir, "--skip-loader",
                                     build("steps.c", *I386, *flags.split()), wrong_allowed=2)
    assert incomplete <= 4, output


# musl's loader has no caller at the one jump that follows its switch to the program's stack.
@pytest.mark.parametrize("compiler, allowed", [("gcc", 0), ("musl-gcc", 1)])
def test_every_instruction_of_the_loader_too(build_dir, build, compiler, allowed):
    incomplete, output = single_step(build_dir, compiled(build, "steps.c", compiler))
    assert incomplete <= allowed, output
