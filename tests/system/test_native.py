"""Stacks of compiled programs against eu-stack and llvm-symbolizer."""
import pytest

from harness import functions, has_chain, thread_named, threads, wait_parked
from oracles import addresses, assert_equal_to_llvm_symbolizer, eu_stack

LEVELS = ["0", "1", "2", "3"]
COMPILERS = {"layers.c": ["gcc", "clang"], "queue.cc": ["g++", "clang++"]}
BUILDS = [(source, compiler, [f"-O{level}", f"-f{keep}omit-frame-pointer"])
          for source, compilers in COMPILERS.items()
          for compiler in compilers for level in LEVELS for keep in ["", "no-"]]
BUILDS += [("pool.rs", "rustc", [f"-Copt-level={level}", f"-Cforce-frame-pointers={keep}"])
           for level in LEVELS for keep in ["yes", "no"]]


@pytest.mark.parametrize("source, compiler, flags", BUILDS,
                         ids=["-".join([source, compiler, *flags])
                              for source, compiler, flags in BUILDS])
def test_equal_to_the_oracles(stackpeek, build, start, source, compiler, flags):
    pid = start(build(source, *flags, compiler=compiler)).pid
    wait_parked(pid)
    process = stackpeek.process(pid)
    assert {stack["end"] for stack in process["stacks"]} == {"complete"}
    assert addresses(process) == eu_stack("-p", pid)
    assert_equal_to_llvm_symbolizer(process)


@pytest.fixture
def layers(build, start):
    pid = start(build("layers.c")).pid
    wait_parked(pid)
    return pid


def test_known_chains(either_way, layers):
    process = either_way.process(layers)
    assert has_chain(thread_named(process, "recursion"),
                     "pause", "innermost", "middle", "park", *["recurse"] * 21, "run")
    assert has_chain(thread_named(process, "variable"), "recurse", "variable_frame", "run")
    handling = thread_named(process, "signal")
    [trampoline] = [i for i, frame in enumerate(handling["frames"]) if frame.get("signal")]
    assert functions(handling)[trampoline - 1] == "handler"
    assert has_chain(handling, "raise", "run")


def test_no_source_gives_names_only(either_way, layers):
    thread = thread_named(either_way.process("--no-source", layers), "recursion")
    assert has_chain(thread, "pause", "park", "recurse")
    assert not any("line" in frame or frame["inlined"] for frame in thread["frames"])


@pytest.mark.parametrize("option", ["--engine=libunwind", "--stop=always", "--freeze"])
def test_stopping_gives_the_same_frames(either_way, layers, option):
    expected = addresses(either_way.process(layers))
    process = either_way.process(option, layers)
    assert addresses(process) == expected
    assert all(thread["stopped"] and thread["end"] == "complete"
               for thread in threads(process).values())
    assert process["pause_ns"] > 0


@pytest.mark.parametrize("source, name", [
    ("queue.cc", "shop::Queue<long>::take()"), ("pool.rs", "pool::rest")])
def test_names_are_demangled(stackpeek, build, start, source, name):
    pid = start(build(source)).pid
    wait_parked(pid)
    assert any(name in functions(stack) for stack in stackpeek.process(pid)["stacks"])
