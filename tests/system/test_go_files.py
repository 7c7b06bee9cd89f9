"""symbolize and inspect on Go's files, against Go's own tools, and on damaged ones."""
import json
import random
import re
import shutil

import pytest

from go_tools import goroutines, with_go
from harness import functions, run, threads, wait_parked


def symbolize(stackpeek, file, addresses):
    text = "\n".join(map(hex, addresses))
    answer = json.loads(stackpeek("symbolize", "--format=json", file, input=text).stdout)
    return [entry["frames"] for entry in answer["addresses"]]


def listing(stackpeek, file, *names):
    """By name: each function's start, end and lines."""
    text = stackpeek("inspect", file, *names).stdout
    return {name: (int(start, 16), int(end, 16), body) for start, end, name, body in re.findall(
        r"^function (0x\w+)-(0x\w+) (.*)\n((?:  .*\n)*)", text, re.M)}


def tree_of(body):
    return [(int(index), int(parent or -1), name, int(line)) for index, name, line, parent in
            re.findall(r"inline +#(\d+) (.*) called at .*?:(\d+)(?: in #(\d+))?", body)]


def compile_nest(go):
    """The archive, and the trees and tables that the compiler printed for it."""
    archive = go.directory / "nest.a"
    archive.unlink(missing_ok=True)
    printed = go("build", "-buildmode=archive", "-gcflags=-d=pctab=pctoinline", "-o", archive, ".",
                 cwd=go.directory / "nest")
    return archive, printed.stdout + printed.stderr


@with_go(16, 18, 20, 22, 24, 26)
def test_objects_agree_with_the_compiler(go, stackpeek):
    archive, printed = compile_nest(go)
    ours = listing(stackpeek, archive)
    for name in "Trunk", "Guarded":
        [(start, end, body)] = [entry for key, entry in ours.items() if key.endswith("." + name)]
        [theirs] = re.findall(rf"(?ms)^funcpctab \S*\.{name} \[.*?(?=^funcpctab|\Z)", printed)
        theirs = theirs.replace('| "".', f"| _{go.directory}/nest.")  # up to 1.18
        tree = [(int(index), int(parent), callee, int(line)) for index, parent, callee, line in
                re.findall(r"^(\d+) \| (-?\d+) \| (.*) \(.*:(\d+):\d+\) pc=", theirs, re.M)]
        assert tree_of(body) == tree and len(tree) >= 4
        changes = {int(pc, 16): int(index) for pc, index in
                   re.findall(r"^ *([0-9a-f]+) +(-?\d+) \d{5} ", theirs, re.M)}
        index = -1
        for offset, frames in enumerate(symbolize(stackpeek, archive, range(start, end))):
            index = at = changes.get(offset, index)
            for inner, outer in zip(frames, frames[1:]):
                _, at, callee, line = tree[at]
                assert (inner["function"], outer["line"]) == (callee, line)
            assert at == -1
        assert re.search(r"locals \d+", body) and re.search(r"file .*nest\.go", body)


def test_a_bare_object_agrees_with_objdump(go, stackpeek, scratch):
    go("tool", "compile", "-p", "nest", "-o", scratch / "nest.o", go.directory / "nest" / "nest.go")
    rows = re.findall(r"^  (\S+):(\d+)\s+(0x\w+)", go("tool", "objdump", scratch / "nest.o").stdout,
                      re.M)
    found = symbolize(stackpeek, scratch / "nest.o", [int(row[2], 16) for row in rows])
    assert len(rows) > 100
    assert [(frames[0]["file"].rpartition("/")[2], str(frames[0]["line"])) for frames in found] == \
        [row[:2] for row in rows]


@with_go(8, 10, 12, 16, 18, 22, long=(26,))
def test_a_stripped_binary_agrees_with_addr2line(go, stackpeek):
    program = go.build("zoo")
    spans = listing(stackpeek, program).values()
    chance = random.Random(3)
    chosen = chance.sample([span for span in spans if " frame " in span[2]], 600)
    addresses = [chance.randrange(start, int(re.findall(r"-(0x\w+) frame", body)[-1], 16))
                 for start, _, body in chosen]
    text = "\n".join(map(hex, addresses))
    lines = go("tool", "addr2line", program, input=text).stdout.splitlines()
    assert [(frames[-1]["function"], f"{frames[0]['file']}:{frames[0]['line']}")
            for frames in symbolize(stackpeek, program, addresses)] == [
        (re.sub(r"\[.*\]", "[...]", name), at) for name, at in zip(lines[::2], lines[1::2])]


@with_go(26)
def test_inspect_shows_a_linked_tree(go, stackpeek):
    [(_, _, body)] = listing(stackpeek, go.build("zoo"), "main.inlined").values()
    assert tree_of(body) == [
        (0, -1, "main.outermost", 30), (1, 0, "main.middle", 20), (2, 1, "main.innermost", 19)]
    assert ("in #1, start line 18" in body) == (go.minor >= 20)


def test_inspect_shows_native_rows(stackpeek, build):
    program = build("crowd.c")
    start, end, body = listing(stackpeek, program, "main")["main"]
    theirs = re.search(rf"pc=0*{start:x}\.\.0*{end:x}\n.*\n((?:.+\n)+)",
                       run("readelf", "-wF", program).stdout)[1]
    assert [(int(at, 16), cfa) for at, cfa in re.findall(r"(0x\w+)-\w+ cfa=(\S+)", body)] == [
        (int(row.split()[0], 16), row.split()[1]) for row in theirs.splitlines()]
    assert "no function has such a name" in stackpeek("inspect", program, "absent", status=1).stderr
    assert "not an ELF, PE, PDB" in stackpeek("inspect", __file__, status=1).stderr


def section_of(program, name):
    offset, size = re.search(rf"{re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                             run("readelf", "-SW", program).stdout).groups()
    return int(offset, 16), int(size, 16)


def with_magic(data, table):
    data[table] = 0xf7


def without_index(data, table):
    data[table + 8:table + 72] = b"\xee" * 64


def test_a_newer_go_is_read_as_far_as_it_is_understood(go, stackpeek, start, scratch):
    def snapshot_of(data, name):
        (scratch / name).write_bytes(data)
        (scratch / name).chmod(0o755)
        program = start(scratch / name, "crowd", 10)
        wait_parked(program.pid)
        return stackpeek.process(program.pid)

    newer = go.build("zoo").read_bytes().replace(b"go1.%d" % go.minor, b"go1.99")
    assert len(goroutines(snapshot_of(newer, "alike"))) > 10
    process = snapshot_of(newer.replace(b"\x0catomicstatus", b"\x0catomicSTATUS"), "changed")
    assert re.search(r"go1\.99\S* is newer than Go 1\.\d+.*only threads", process["notes"][0])
    assert not goroutines(process)
    assert {thread["end"] for thread in threads(process).values()} == {"complete"}


@pytest.mark.parametrize("damage, cause", [
    (with_magic, "unknown format 0xfffffff7"), (without_index, "function table is damaged")])
def test_a_damaged_table_is_named(go, stackpeek, start, scratch, damage, cause):
    """A runtime would not start with such a table, so the damaged file goes with a core."""
    original = go.build("zoo")
    data = bytearray(original.read_bytes())
    damage(data, section_of(original, ".gopclntab")[0])
    program = start(shutil.copy(original, scratch), "crowd", 10)
    wait_parked(program.pid)
    run("gcore", "-o", scratch / "core", program.pid)
    truth = threads(stackpeek.process("--core", scratch / f"core.{program.pid}"))
    (scratch / "zoo").unlink()
    (scratch / "zoo").write_bytes(data)
    process = stackpeek.process("--core", scratch / f"core.{program.pid}")
    assert cause in process["notes"][0] and "only threads are shown" in process["notes"][0]
    assert not goroutines(process)
    for tid, thread in threads(process).items():
        addresses = [frame["address"] for frame in truth[tid]["frames"]]
        assert thread["frames"] and all(frame["address"] in addresses for frame in thread["frames"])
        assert set(functions(thread)) <= {None, *functions(truth[tid])}


@pytest.mark.parametrize("kind", ["linked", "object"])
def test_damaged_files_end_cleanly(go, stackpeek, scratch, kind):
    original = go.build("zoo") if kind == "linked" else compile_nest(go)[0]
    whole = original.read_bytes()
    offset, size = section_of(original, ".gopclntab") if kind == "linked" else (0, len(whole))
    addresses = "\n".join(hex(start + 9) for start, _, _ in listing(stackpeek, original).values())
    chance = random.Random(11)
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(size // 300):
            data[offset + chance.randrange(size)] = chance.randrange(256)
        (scratch / "file").write_bytes(data)
        assert stackpeek("inspect", scratch / "file", status=None).returncode in (0, 1)
        assert stackpeek("symbolize", scratch / "file", input=addresses,
                         status=None).returncode in (0, 1)
