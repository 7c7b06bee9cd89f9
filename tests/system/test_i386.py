"""32-bit processes on an x86-64 host, against gdb and call chains that are known."""
import struct

import pytest

from chains import PARKED, RUNNING, assert_chains, start_chains
from cores import dumping_in, gdb_core, kernel_core
from harness import (I386, USER, functions, has_chain, run, thread_named, threads, times_scheduled,
                     wait_parked)
from oracles import addresses, assert_equal_to_llvm_symbolizer, gdb_addresses


@pytest.mark.parametrize("source, compiler, flags", [
    ("layers.c", "gcc", "-O2"), ("layers.c", "gcc", "-O0 -no-pie"), ("layers.c", "gcc", "-gz"),
    ("layers.c", "clang", "-O2"), ("queue.cc", "g++", "-O2"),
    ("queue.cc", "g++", "-fno-omit-frame-pointer -gdwarf-4")])
def test_equal_to_gdb(stackpeek, build, start, source, compiler, flags):
    pid = start(build(source, *I386, *flags.split(), compiler=compiler)).pid
    wait_parked(pid)
    process = stackpeek.process(pid)
    assert process["arch"] == "i386"
    assert {stack["end"] for stack in process["stacks"]} == {"complete"}
    assert addresses(process) == gdb_addresses(pid)
    assert_equal_to_llvm_symbolizer(process)


@pytest.mark.parametrize("flags", ["-O2", "-fno-omit-frame-pointer", "-static -s",
                                   "-s -g0 -fno-asynchronous-unwind-tables"])
def test_parked_threads_are_not_woken(either_way, build, start, flags):
    pid, chains = start_chains(start, build("chains.c", *I386, *flags.split()),
                               PARKED + ["bare_alloca", "mutex"])
    wait_parked(pid)
    before = times_scheduled(pid)
    process = either_way.process(pid)
    assert times_scheduled(pid) == before
    assert_chains(process, chains)
    assert [thread_named(process, name)["syscall"] for name in ("futex", "epoll", "read")] == \
        ["futex", "epoll_wait", "read"]
    assert functions(thread_named(process, "read"))[0] == "__kernel_vsyscall"


@pytest.mark.parametrize("option", ["--stop=auto", "--stop=always"])
def test_running_threads(stackpeek, build, start, option):
    pid, chains = start_chains(start, build("chains.c", *I386), RUNNING)
    for _ in range(10):
        process = stackpeek.process("--no-source", option, pid)
        assert_chains(process, chains)
        assert has_chain(thread_named(process, "spinning"), "leaf", "stay")
        assert thread_named(process, "spinning")["stopped"] == (option == "--stop=always")


@pytest.mark.parametrize("option", ["--stop=always", "--freeze"])
def test_no_wait_fails_with_eintr(stackpeek, build, start, scratch, option):
    pid = start(build("crowd.c", *I386), 10, 4, scratch / "gauge", user=USER).pid
    for _ in range(5):
        wait_parked(pid)
        process = stackpeek.process(option, pid)
        assert all(thread["stopped"] and thread["end"] == "complete"
                   for thread in threads(process).values())
    wait_parked(pid)
    assert struct.unpack("2Q", (scratch / "gauge").read_bytes())[1] == 0


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_a_core(stackpeek, build, start, scratch, dump):
    target = start(build("layers.c", *I386), **dumping_in(scratch))
    wait_parked(target.pid)
    live = stackpeek.process(target.pid)
    process = stackpeek.process("--core", dump(target, scratch))
    assert process["arch"] == "i386" and addresses(process) == addresses(live)
    assert {thread["syscall"] for thread in threads(process).values()} == {"pause"}


def test_libunwind_is_refused(stackpeek, build, start):
    pid = start(build("layers.c", *I386)).pid
    assert "cannot read an i386 process" in stackpeek.snap("--engine=libunwind", pid,
                                                           status=1).stderr


@pytest.mark.parametrize("triple, name", [
    ("riscv64-linux-gnu", "RISC-V"), ("armv7-linux-gnueabihf", "arm"),
    ("powerpc64-linux-gnu", "ppc64"), ("x86_64-linux-gnux32", "x32")])
def test_an_unsupported_architecture_is_named(stackpeek, scratch, triple, name):
    run("clang", "-target", triple, "-c", "-xc", "-", "-o", scratch / "file", input="int number;")
    message = stackpeek("symbolize", scratch / "file", "0x0", status=1).stderr
    assert f"the {name} architecture" in message
