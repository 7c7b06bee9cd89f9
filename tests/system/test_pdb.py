"""PDB files against llvm-symbolizer, and where that errs against llvm-pdbutil's raw listing."""
import re
import struct
from collections import Counter, defaultdict

import pytest

from harness import run
from nest import place
from oracles import llvm_symbolizer, symbolized
from windows import LINES, Msf, build_roles, code_of, msvc_files

INFO, DBI = 1, 3
WAIT = "app::queue::Waiter<int>::wait"


@pytest.fixture(scope="module")
def roles(public_dir):
    return build_roles(public_dir)


def from_llvm(program, offsets):
    base, _ = code_of(program)
    return llvm_symbolizer(program, [base + offset for offset in offsets], "llvm-symbolizer-19")


@pytest.mark.parametrize("target, flags", [
    ("x86_64", "-O0"), ("x86_64", "-O2"), ("x86_64", "-Os -ffunction-sections -gcolumn-info"),
    ("x86_64", "-O2 -flto"), ("i686", "-O2"), ("aarch64", "-O2")])
def test_clang_agrees_with_llvm(stackpeek, scratch, target, flags):
    program = build_roles(scratch, *flags.split(), target=f"{target}-pc-windows-msvc")
    _, offsets = code_of(program)
    ours = symbolized(stackpeek, program, offsets)
    assert ours == symbolized(stackpeek, program.with_suffix(".pdb"), offsets)
    assert max(map(len, ours)) == 42
    for offset, our, their in zip(offsets, ours, from_llvm(program, offsets)):
        if our[-1][1] or their[-1][1]:
            assert our[:-1] == their[:-1] and our[-1][1:] == their[-1][1:], hex(offset)
            # LLVM gives a function's decorated name if it has one.
            assert our[-1][0].split("::")[-1] in their[-1][0]


class Listing:
    """What llvm-pdbutil prints of a PDB, with the annotations taken from their raw bytes."""

    def __init__(self, path, text_start):
        def modules(option):
            text = run("llvm-pdbutil-19", "dump", option, path).stdout
            return re.split(r"^ *Mod \d+ \|", text, flags=re.MULTILINE)[1:]

        self.functions = defaultdict(list)  # by start: the sites of each that was folded there
        self.sizes = {}
        for symbols, inlinees in zip(modules("--symbols"), modules("--il"), strict=True):
            first_lines = {}
            for inlinee, line in re.findall(r"^ *(0x\w+) \| +(\d+) \|", inlinees, re.MULTILINE):
                first_lines.setdefault(inlinee, int(line))
            for record in re.split(r"^ *\d+ \| ", symbols, flags=re.MULTILINE):
                if record.startswith(("S_GPROC32", "S_LPROC32")):
                    found = re.search(r"`(.*)`\n.*addr = 0001:(\d+), code size = (\d+)", record)
                    open_sites = [{"name": found[1], "calls": []}]
                    self.functions[text_start + int(found[2])].append(open_sites[0])
                    self.sizes[text_start + int(found[2])] = int(found[3])
                elif record.startswith("S_INLINESITE_END"):
                    open_sites.pop()
                elif record.startswith("S_INLINESITE"):
                    inlinee, name = re.search(r"inlinee = (\w+)(?: \((.*)\))?, p", record).groups()
                    site = {"name": name, "calls": [],
                            "lines": dict(self.lines(record, first_lines[inlinee]))}
                    open_sites[-1]["calls"].append(site)
                    open_sites.append(site)

    @staticmethod
    def lines(record, first_line):
        """Each byte of a site's code with its line. Only the steps in brackets are used: the sums
        that llvm-pdbutil prints beside them are its own reading."""
        offset, line, opened = 0, first_line, None
        for raw, text in re.findall(r"^ {11}([0-9A-F]+) +(.*)", record, re.MULTILINE):
            if step := re.search(r"line -?\d+ \(([-+]\d+)\)", text):
                line += int(step[1])
            if step := re.search(r"code 0x\w+ \(\+(\w+)\)", text):
                offset += int(step[1], 16)
                if opened:
                    yield from ((at, opened[1]) for at in range(opened[0], offset))
                opened = offset, line
            if step := re.search(r"code end 0x\w+ \(\+(\w+)\)", text):
                yield from ((at, opened[1]) for at in range(opened[0], offset + int(step[1], 16)))
                offset, opened = offset + int(step[1], 16) * raw.startswith("04"), None

    @staticmethod
    def chain(site, offset):
        """The calls at an offset of a function, innermost first."""
        for call in site["calls"]:
            if offset in call["lines"]:
                return [*Listing.chain(call, offset), (call["name"], call["lines"][offset])]
        return []


MSVC_PROGRAMS = ["conpty.node", "conpty_console_list.node", "pty.node", "winpty-agent.exe",
                 "winpty.dll"]


@pytest.mark.parametrize("name", [*MSVC_PROGRAMS[:2], *[
    pytest.param(name, marks=pytest.mark.long) for name in MSVC_PROGRAMS[2:]]])
def test_msvc_agrees_with_its_annotations(stackpeek, name):
    program = msvc_files() / "win32-x64" / name
    _, offsets = code_of(program)
    ours = dict(zip(offsets, symbolized(stackpeek, program, offsets)))
    listing, imported = Listing(program.with_suffix(".pdb"), offsets.start), 0
    for start, folded in listing.functions.items():
        assert ours[start][-1][0] in [one["name"] for one in folded]
        function = next(one for one in folded if one["name"] == ours[start][-1][0])
        for offset in range(listing.sizes[start]):
            calls, chain = ours[start + offset][:-1], Listing.chain(function, offset)
            assert [line for _, _, line in calls] == [line for _, line in chain], hex(start)
            for (our, file, _), (their, _) in zip(calls, chain):
                # llvm-pdbutil gives no scope, cuts long names, and cannot name an import.
                assert our and file and (their or "").removesuffix("...") in our
                imported += their is None
    assert imported or name == "conpty_console_list.node"


def test_msvc_inlined_code_starts_and_ends_with_instructions(stackpeek):
    """This settles that opcode 12's length does not advance the offset. If it did, the ranges that
    follow it would cut through instructions."""
    program = msvc_files() / "win32-x64" / "conpty.node"
    base, _ = code_of(program)
    starts = {int(address, 16) - base for address in re.findall(
        r"^ *([0-9a-f]+):", run("llvm-objdump", "-d", program).stdout, re.MULTILINE)}
    ranges = re.findall(r"code +(0x\w+)-(0x\w+) ", stackpeek("inspect", program).stdout)
    assert len(ranges) > 10000
    assert {int(edge, 16) for pair in ranges for edge in pair} <= starts


def test_msvc_imported_inlinee(stackpeek):
    """path_util.cc's function is inlined into conpty.cc, whose module has no id for it."""
    listing = stackpeek("inspect", msvc_files() / "win32-x64" / "conpty.pdb", "LoadConptyDll",
                        "PtyStartProcess").stdout
    assert re.search(r"inline +path_util::file_exists\n.*path_util\.cc:4\d\n", listing)


def kind_of_difference(our, their, is_folded):
    our_calls, their_calls = ([frame[0] for frame in frames[:-1]] for frames in (our, their))
    if our[-1][1:] == their[-1][1:]:
        # Both come from ranges that opcode 3 or 11 opens and opcode 12 follows. The raw
        # annotations settle them, in the test above.
        if our_calls == their_calls:
            return None if our[:-1] == their[:-1] else "LLVM gives an inlined call another line"
        if our_calls[len(our) - len(their):] == their_calls:
            return "LLVM drops inner calls"
    if (our[-1][2], their[-1][2]) == (0, 0xfeefee):
        return "LLVM takes the mark of hidden code for a line"
    if not our[-1][1] and their[-1][1].endswith(".asm"):
        return "LLVM lets the last line of an assembly file run on past its table"
    if is_folded:
        return "they pick different functions of those that the linker folded into one"
    return f"unexplained: {our} and {their}"


def test_msvc_differences_from_llvm(stackpeek):
    """LLVM crashes on an imported inlinee, so this is the one file that has none."""
    program = msvc_files() / "win32-x64" / "conpty_console_list.node"
    _, offsets = code_of(program)
    listing = Listing(program.with_suffix(".pdb"), offsets.start)
    folded = {start + offset for start, functions in listing.functions.items()
              if len(functions) > 1 for offset in range(listing.sizes[start])}
    kinds = Counter(map(kind_of_difference, symbolized(stackpeek, program, offsets),
                        from_llvm(program, offsets), (offset in folded for offset in offsets)))
    print(kinds)
    assert kinds[None] > 0.8 * len(offsets)
    assert not [kind for kind in kinds if kind and kind.startswith("unexplained")]


@pytest.mark.parametrize("machine", ["win32-x64", "win32-arm64"])
def test_msvc_every_function_is_named(stackpeek, machine):
    for name in MSVC_PROGRAMS:
        result = stackpeek("inspect", msvc_files() / machine / name)
        assert not result.stderr and not re.search(r"inline +\?\?|damaged", result.stdout)


def frames_of_sleep(stackpeek, roles, file, *options, **how):
    listing = stackpeek("inspect", roles, "hidden").stdout
    [address, *_] = re.findall(rf"(0x\w+)-\w+ \S+inlines.h:{LINES[WAIT][1]}\n", listing)
    return stackpeek("symbolize", *options, file, address, **how)


def guid_of(pdb):
    summary = run("llvm-pdbutil", "dump", "--summary", pdb).stdout
    return re.search(r"GUID: {(.*)}", summary)[1].replace("-", "")


@pytest.mark.parametrize("where", ["beside", "flat", "store"])
def test_pdb_is_found(stackpeek, roles, scratch, where):
    pdb = roles.with_suffix(".pdb")
    key = guid_of(pdb) + "1"
    program = place(roles, scratch / "bin" / "renamed.exe")
    assert "roles.pdb is neither" in frames_of_sleep(stackpeek, roles, program).stderr
    place(pdb, {"beside": program.parent, "flat": scratch,
                "store": scratch / pdb.name / key}[where] / pdb.name)
    result = frames_of_sleep(stackpeek, roles, program, "--debug-dir", scratch)
    assert result.stdout.splitlines()[1:] == [
        f"  {name}{' [inlined]' * (name != 'hidden')} at {LINES[name][0]}:{LINES[name][1]}"
        for name in (WAIT, "app::queue::drain", "hidden")]


@pytest.mark.parametrize("block_size", [512, 4096, 32768])
def test_scattered_blocks(stackpeek, scratch, block_size):
    pdb = msvc_files() / "win32-x64" / "conpty.pdb"
    scattered = Msf(pdb).write(scratch / "scattered.pdb", block_size)
    assert stackpeek("inspect", scattered).stdout == stackpeek("inspect", pdb).stdout


def change_stream(number, change):
    def damage(pdb):
        msf = Msf(pdb)
        msf.streams[number] = change(msf.streams[number])
        msf.write(pdb)
    return damage


def change_file(change):
    return lambda pdb: pdb.write_bytes(change(pdb.read_bytes()))


def patched(offset, data):
    return lambda raw: raw[:offset] + data + raw[offset + len(data):]


UNREADABLE = {
    "it has 20000 of its": change_file(lambda raw: raw[:20000]),
    "truncated inside its header": change_file(lambda raw: raw[:40]),
    "corrupt: its block size is 1000": change_file(patched(32, struct.pack("<I", 1000))),
    "corrupt: its directory": change_file(patched(52, b"\xff\xff")),
    "corrupt: its information stream": change_stream(INFO, lambda raw: raw[:30]),
    "corrupt: its DBI stream": change_stream(DBI, patched(0, b"junk")),
    "a compiler's types and no code": change_stream(DBI, lambda raw: b""),
    "FASTLINK is not supported": change_stream(INFO, lambda raw: raw + b"MINI"),
    "(OMAP) is not supported": change_stream(DBI, lambda raw: raw[:-14] + b"\1\0" + raw[-12:]),
    "portable PDB for .NET is not": change_file(patched(0, b"BSJB")),
    "Visual C++ 6 is not": change_file(patched(0, b"Microsoft C/C++ program database 2.00")),
    "(MSFZ) is not": change_file(patched(0, b"Microsoft MSFZ Container")),
}


@pytest.mark.parametrize("message", UNREADABLE)
def test_says_what_is_wrong(stackpeek, roles, scratch, message):
    program, pdb = (place(file, scratch / file.name) for file in (roles, roles.with_suffix(".pdb")))
    UNREADABLE[message](pdb)
    result = frames_of_sleep(stackpeek, roles, program)
    assert message in result.stderr and result.stdout.endswith("??\n")
    assert message in stackpeek("symbolize", pdb, "1000", status=1).stderr


@pytest.mark.parametrize("change, age", [(change_stream(INFO, patched(12, b"junk")), 1),
                                         (change_stream(DBI, patched(8, b"\2")), 2)])
def test_a_pdb_of_another_build(stackpeek, roles, scratch, change, age):
    program, pdb = (place(file, scratch / file.name) for file in (roles, roles.with_suffix(".pdb")))
    wanted = guid_of(pdb)
    change(pdb)
    result = frames_of_sleep(stackpeek, roles, program)
    assert f"GUID {guid_of(pdb)} and age {age}, and the program wants {wanted} and 1" in \
        result.stderr
    assert result.stdout.endswith("??\n")


def module_stream(msf, text):
    [stream] = [stream for stream in msf.streams if stream[:4] == b"\4\0\0\0" and text in stream]
    return stream


def test_a_corrupt_module_costs_only_itself(stackpeek, roles, scratch):
    msf = Msf(roles.with_suffix(".pdb"))
    module_stream(msf, b"by_exception\0")[4:6] = b"\xff\xff"
    pdb = msf.write(scratch / "roles.pdb")
    result = frames_of_sleep(stackpeek, roles, pdb)
    assert WAIT in result.stdout and not result.stderr
    assert re.search(r"corrupt in the module \S+roles", stackpeek("symbolize", pdb, "1000").stderr)


def test_code_that_was_moved_out_of_its_function(stackpeek, roles, scratch):
    """No compiler here writes S_SEPCODE, so the record of on_apc is turned into one."""
    msf = Msf(roles.with_suffix(".pdb"))
    stream = module_stream(msf, b"on_apc\0")
    moved, function = (stream.index(name) - 39 for name in (b"on_apc\0", b"by_apc\0"))
    size, offset, parent = (struct.unpack_from("<I", stream, at)[0]
                            for at in (moved + 16, moved + 32, function + 32))
    struct.pack_into("<H", stream, moved + 2, 0x1132)
    struct.pack_into("<4I2H", stream, moved + 12, size, 0, offset, parent, 1, 1)
    pdb = msf.write(scratch / "roles.pdb")
    assert [symbolized(stackpeek, file, [0x1000 + offset])[0][0][0] for file in (roles, pdb)] == \
        ["on_apc", "by_apc"]


def test_public_symbols_alone(stackpeek, scratch):
    program = build_roles(scratch, "-g0", "-ffunction-sections")
    names = {frames[0][0] for frames in symbolized(stackpeek, program, code_of(program)[1])}
    assert {"app::park", "app::churn", "start", None} < names and "hidden" not in names


def test_msvc_stripped(stackpeek, scratch):
    """Without its modules' streams, a PDB names functions as llvm-undname reads their symbols."""
    pdb = msvc_files() / "win32-x64" / "conpty.pdb"
    msf = Msf(pdb)
    dbi, at = msf.streams[DBI], 64
    while at < 64 + struct.unpack_from("<I", dbi, 24)[0]:
        dbi[at + 34:at + 36] = b"\xff\xff"
        at = dbi.index(0, dbi.index(0, at + 64) + 1) + 4 & ~3
    stripped = msf.write(scratch / "stripped.pdb")
    symbols = defaultdict(list)
    for name, offset in re.findall(r"`(.*)`\n.*function.*addr = 0001:(\d+)",
                                   run("llvm-pdbutil-19", "dump", "--publics", pdb).stdout):
        symbols[0x1000 + int(offset)].append(name)
    alone = {address: names[0] for address, names in symbols.items() if len(names) == 1}
    changed = {symbol: name for symbol, [(name, _, _)] in
               zip(alone.values(), symbolized(stackpeek, stripped, alone)) if name != symbol}
    readable = run("llvm-undname", *changed).stdout.splitlines()[1::3]
    assert len(changed) > 150
    for name, theirs in zip(changed.values(), readable, strict=True):
        assert f" {name}(" in theirs
    assert all(symbol in stackpeek("inspect", stripped).stdout for symbol in [*changed][:3])
