"""Generated code: walked by frame pointer, and named from /tmp/perf-PID.map."""
import os
import random
from pathlib import Path

import pytest

from harness import (OTHER_USER, TARGETS, USER, as_user, children, functions, has_chain, read_line,
                     run, threads, wait_until)
from nest import look

# A /tmp of its own, so that a test leaves no map behind. The first argument is kept in sight.
OWN_TMP = ('exec 9<"$0" && mount -t tmpfs none /tmp && mkdir -p "$0" && '
           'mount --no-canonicalize --bind /proc/self/fd/9 "$0" && exec "$@"')


def isolated(kept, *namespaces):
    return "unshare", "--fork", "--mount", *namespaces, "sh", "-c", OWN_TMP, kept


class Jit:
    def __init__(self, start, program, *arguments, namespaces=()):
        parent = start(*isolated(program.parent, *namespaces), *as_user(USER), program, *arguments,
                       ready=None)
        self.outer = int(read_line(parent), 16)
        self.inner = self.outer + 0x100
        assert read_line(parent) == "ready"
        [self.pid] = children(parent.pid)
        self.map = Path(f"/proc/{self.pid}/root/tmp/perf-{1 if namespaces else self.pid}.map")

    def names(self, stackpeek):
        _, stack = look(stackpeek, self.pid)
        names = functions(stack)
        assert stack["frames"][names.index("main")]["method"] == "frame_pointer"
        return names[names.index("park") + 1:names.index("main")]


@pytest.fixture
def jit(build, start):
    return Jit(start, build("jit.c"))


@pytest.mark.parametrize("memory", [[], ["memfd"]], ids=str)
@pytest.mark.parametrize("namespaces", [[], ["--pid"]], ids=str)
def test_named(either_way, build, start, namespaces, memory):
    jit = Jit(start, build("jit.c"), *memory, namespaces=namespaces)
    assert jit.names(either_way) == [None, None]
    assert "perf-PID.map" in either_way.process(jit.pid)["notes"][0]
    jit.map.write_text(f"{jit.outer:x} e outer\n{jit.inner:x} e inner, with blanks\n")
    assert jit.names(either_way) == ["inner, with blanks", "outer"]


def test_a_missing_map_comes_with_advice(stackpeek, jit):
    [note] = stackpeek.process(jit.pid)["notes"]
    problem, advice = note.split("; ")
    assert "Compiler.perfmap" in advice and "--perf-basic-prof" in advice
    assert f"{problem}\n      fix: {advice}\n" in stackpeek("doctor", "--no-daemon", jit.pid).stdout


def test_junk_costs_only_itself(stackpeek, jit):
    jit.map.write_bytes(
        f"\r\n# comment\r\n0x{jit.outer:016X}\t0xE \t outer\r\n\0\0\0\n{jit.outer:x}\n"
        f"{jit.outer:x} e\r\n{jit.outer:x} e \n{jit.outer:x} 0 empty\n{jit.outer:x} -1 negative\n"
        f"1{jit.outer:016x} e wraps\n0 {2**64 - 1:x} everything\n{jit.outer:x} ez glued\n"
        f"{jit.outer:x} b short\n{'x' * 100000}\n{jit.inner:x} e in\x1b[31m".encode() + b"\xff")
    assert jit.names(stackpeek) == ["in\x1b[31m\\xff", "outer"]
    assert "\x1b" not in stackpeek.snap(jit.pid).stdout


def test_map_grows_and_is_rewritten(daemon, jit):
    def append(text):
        with jit.map.open("a") as file:
            file.write(text)
        return jit.names(daemon.client)

    assert append(f"{jit.outer:x} e old\n{jit.inner:x} ") == [None, "old"]
    assert append("e inn") == ["inn", "old"]
    assert append(f"er\n{jit.outer:x} 20 new\n") == ["inner", "new"]
    jit.map.write_text(f"{jit.inner:x} e {'long' * 30}\n")
    assert jit.names(daemon.client) == ["long" * 30, None]
    jit.map.unlink()
    assert jit.names(daemon.client) == [None, None]


def test_latest_covering_line_wins(daemon, jit):
    generator, lines = random.Random(5), []
    for _ in range(40):
        with jit.map.open("a") as file:
            for _ in range(generator.randrange(1, 6)):
                size = generator.randrange(1, 2 << generator.randrange(24))
                lines.append((jit.outer + generator.randrange(-2 * size, size + 0x100), size))
                file.write("%x %x f%d\n" % (*lines[-1], len(lines)))
        assert jit.names(daemon.client) == [
            next((f"f{number}" for number, (low, size) in reversed([*enumerate(lines, 1)])
                  if low <= call < low + size), None) for call in (jit.inner + 11, jit.outer + 11)]


def test_only_its_own_users_map_counts(stackpeek, jit):
    jit.map.write_text(f"{jit.outer:x} e outer\n")
    os.chown(jit.map, OTHER_USER, OTHER_USER)
    assert jit.names(stackpeek) == [None, None]
    os.chown(jit.map, USER, USER)
    assert jit.names(stackpeek) == [None, "outer"]
    jit.map.unlink()
    os.mkfifo(jit.map)
    assert jit.names(stackpeek) == [None, None]


def stack_with(stackpeek, pid, name):
    return wait_until(lambda: next(
        (thread for thread in threads(stackpeek.process(pid)).values()
         if thread["state"] == "sleeping" and name in str(functions(thread))), None))


@pytest.mark.parametrize("namespaces", [[], ["--pid"]], ids=str)
def test_node(stackpeek, start, scratch, namespaces):
    parent = start(*isolated(scratch, *namespaces), "node", "--perf-basic-prof", "--no-opt",
                   "--interpreted-frames-native-stack", "-e", (TARGETS / "hot.js").read_text(),
                   cwd=scratch)
    stack = stack_with(stackpeek, *children(parent.pid), "parkHere")
    names = [name or "" for name in functions(stack)]
    [at] = [i for i, name in enumerate(names) if "parkHere" in name]
    assert "handleRequest" in names[at + 1]
    assert (names[-1], stack["end"]) == ("_start", "complete")


@pytest.mark.parametrize("namespaces", [[], ["--pid", "--mount-proc"]], ids=str)
def test_java(stackpeek, start, scratch, namespaces):
    run("javac", "-d", scratch, TARGETS / "Hot.java")
    parent = start(*isolated(scratch, *namespaces), "java", "-XX:+PreserveFramePointer", "-Xbatch",
                   "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-cp", scratch, "Hot")
    [pid] = children(parent.pid)
    run("nsenter", "--target", pid, "--mount", "--pid", "jcmd", 1 if namespaces else pid,
        "Compiler.perfmap")
    stack = stack_with(stackpeek, pid, "parkHere")
    assert has_chain(stack, "int Hot.parkHere(boolean)", "int Hot.handleRequest(boolean)",
                     "Interpreter", "Interpreter")
    assert "JavaMain" in functions(stack) and stack["end"] == "complete"
