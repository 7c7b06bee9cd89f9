"""libstackpeek, as installed: its examples, and its manners in a host program."""
import os
import re

import pytest

from cores import gdb_core
from harness import ROOT, only_thread, run, thread_ids, wait_parked
from oracles import eu_stack


@pytest.fixture(scope="session")
def library(installed):
    [path] = installed.rglob("libstackpeek.so")
    return path


@pytest.fixture(scope="session")
def link(build, installed, library):
    """link(source) compiles it against the installed copy, as pkg-config says."""
    flags = run("pkg-config", f"--define-variable=prefix={installed}", "--cflags", "--libs",
                "stackpeek",
                env={**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}).stdout
    if "libasan" in run("readelf", "-d", library).stdout:
        flags = f"-DSANITIZED -Wl,--no-as-needed -lasan {flags}"
    return lambda source, *more, **how: build(
        source, "-Wall", "-Wextra", "-Werror", *more, *flags.split(),
        f"-Wl,-rpath,{library.parent}", **how)


def printed_stacks(text):
    stacks = re.findall(r"thread (\d+), \w+\n(.*?)  end: complete", text, re.DOTALL)
    return {int(tid): [int(line.split()[0], 16) for line in lines.splitlines()]
            for tid, lines in stacks}


def test_it_has_a_soname_and_exports_just_what_the_header_declares(library, installed):
    assert "[libstackpeek.so.1]" in run("readelf", "-d", library).stdout
    exported = set(re.findall(r" [^A] (\w+)", run("nm", "-D", "--defined-only", library).stdout))
    header = (installed / "include/stackpeek.h").read_text()
    assert exported == set(re.findall(r"\b(stackpeek_\w+)\(", header))


@pytest.mark.parametrize("compiler, standard", [("gcc", "c99"), ("g++", "c++11")])
def test_the_examples_in_c_and_cxx(link, crowd, daemon, compiler, standard):
    def example(name):
        return link(ROOT / "examples" / name, f"-std={standard}", "-pedantic", compiler=compiler)

    pid = crowd(4).pid
    expected = eu_stack("-p", pid)
    wait_parked(pid)
    assert printed_stacks(run(example("print-stacks.c"), pid).stdout) == expected
    wait_parked(pid)
    assert printed_stacks(run(example("print-stacks.c"), pid, daemon.socket).stdout) == expected

    tid = thread_ids(pid)[-1]
    frames = only_thread(daemon.client.process(pid, "--thread", tid))["frames"]
    traced = run(example("trace-and-unwind.c"), tid).stdout
    assert printed_stacks(f"thread {tid}, held\n{traced}") == {tid: expected[tid]}
    assert re.findall(r" (\w+):(\d+)", traced) == \
        [(frame["function"], str(frame.get("line", 0))) for frame in frames]


def test_errors_name_their_cause(link, scratch):
    program = link(ROOT / "examples/print-stacks.c")
    assert "no such process" in run(program, 2**22 + 1, status=1).stderr
    assert "cannot reach the daemon" in run(program, 1, scratch / "none", status=1).stderr
    assert f"cannot start {scratch}/none: No such file" in run(
        program, 1, status=1, env={"STACKPEEK_PROGRAM": f"{scratch}/none"}).stderr


@pytest.mark.parametrize("case", [*"manners subreaper threads copy dlopen retained".split(),
                                  pytest.param("no_memory", marks=pytest.mark.unsanitized)])
def test_in_a_host(link, build, crowd, case):
    result = run(link("library_host.c"), case, crowd(4).pid,
                 env={"CALLER_LIBRARY": build("call_back.c", "-shared", "-fPIC")})
    assert (result.stdout, result.stderr) == ("passed\n", "")


def test_a_core(link, crowd, scratch):
    gdb_core(crowd(4), scratch).rename(scratch / "core")
    assert run(link("library_host.c"), "core", 0, cwd=scratch).stdout == "passed\n"
