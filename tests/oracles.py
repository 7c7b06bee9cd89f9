"""What independent tools say about a process or a file."""
import json
import os.path
import re
from collections import defaultdict

from harness import ROOT, physical_frames, run, threads


def eu_stack(*target):
    """Each thread's addresses, by its id. The target is "-p", PID or "--core", FILE."""
    return parse_eu_stack(run("eu-stack", "-q", "-n", "0", *target, status=None).stdout)


def parse_eu_stack(output):
    stacks = {}
    for line in output.splitlines():
        if found := re.match(r"TID (\d+):", line):
            addresses = stacks[int(found[1])] = []
        elif found := re.match(r"#\d+\s+(0x\w+)", line):
            addresses.append(int(found[1], 16))
    return stacks


GDB_WALK = """
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, found = gdb.newest_frame(), []
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            found.append(frame.pc())
        frame = frame.older()
    print("stack", thread.ptid[1], *found)
"""


def gdb_addresses(pid):
    """The same from gdb."""
    output = run("gdb", "-nx", "-batch", "-p", pid, "-ex", "set backtrace past-main",
                 "-ex", f"python exec({GDB_WALK!r})").stdout
    rows = [line.split()[1:] for line in output.splitlines() if line.startswith("stack ")]
    return {int(tid): [*map(int, found)] for tid, *found in rows}


def addresses(process):
    """The same from our JSON."""
    return {tid: [int(frame["address"], 16) for frame in physical_frames(thread)]
            for tid, thread in threads(process).items()}


def llvm_symbolizer(path, offsets, program="llvm-symbolizer"):
    """For each offset a list of (function, file, line), innermost first."""
    output = run(program, "--output-style=JSON", "--no-demangle", f"--obj={path}",
                 input="".join(f"{offset:#x}\n" for offset in offsets)).stdout
    return [[(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in output.splitlines()]


def symbolized(stackpeek, program, offsets, *options):
    """The same from us."""
    result = stackpeek("symbolize", "--format=json", *options, program,
                       input=" ".join(map(hex, offsets)))
    assert not result.stderr
    return [[(frame.get("function"), frame.get("file", ""), frame.get("line", 0))
             for frame in entry["frames"]] for entry in json.loads(result.stdout)["addresses"]]


def source_frames(process):
    """{module path: {offset to look up: its frames}}"""
    paths = {os.path.basename(module["path"]): module["path"] for module in process["modules"]}
    found = defaultdict(dict)
    for stack in process["stacks"]:
        is_return_address, group = False, []
        for frame in stack["frames"]:
            group.append(frame)
            if not frame["inlined"]:
                if not frame.get("signal") and frame.get("module") != "[vdso]":
                    offset = int(frame["offset"], 16) - is_return_address
                    found[paths[frame["module"]]][offset] = group
                is_return_address, group = not frame.get("signal"), []
    return found


def assert_equal_to_llvm_symbolizer(process):
    for path, located in source_frames(process).items():
        for ours, theirs in zip(located.values(), llvm_symbolizer(path, located), strict=True):
            assert [(os.path.basename(frame["file"]), frame["line"])
                    for frame in ours if frame.get("line")] == \
                [(os.path.basename(file), line) for _, file, line in theirs if line]
            assert len(ours) == len(theirs)
            inlined = run("c++filt", "-i", input="".join(f"{name}\n" for name, *_ in theirs[:-1]))
            assert [frame["function"] for frame in ours[:-1]] == inlined.stdout.splitlines()


def readelf_rows(path):
    """{(start, end): {address: {column: rule}}} for .eh_frame.

    Undefined rules are left out, and so are arm64's vector registers, which no walk needs.
    """
    fdes, cies = {}, {}
    listing = run("readelf", "--debug-dump=frames-interp,no-follow-links", path).stdout
    for line in listing.partition(".debug_frame section")[0].splitlines():
        words = re.sub(r" \(\w+\)", "", line).split()
        if words[3:4] == ["CIE"]:
            rows = cies[words[0]] = {}
        elif words[3:4] == ["FDE"]:
            start, end = (int(address, 16) for address in words[5][3:].split(".."))
            # readelf prints no row for an FDE that adds nothing to its CIE.
            rows = fdes[start, end] = {start: row for row in cies[words[4][4:]].values()}
        elif words[:1] == ["LOC"]:
            columns = words[1:]
        elif len(words) > 1 and re.fullmatch("[0-9a-f]+", words[0]) and words[1] != "ZERO":
            rows[int(words[0], 16)] = {column: rule for column, rule in zip(columns, words[1:])
                                       if rule != "u" and column[0] != "v"}
    return {(start, end): {at: row for at, row in rows.items() if at < end}
            for (start, end), rows in fdes.items() if start < end}


def gdb_frames(*target):
    """Each thread's frames by its id, as tools/gdb_frames.py has them. The target is as for gdb."""
    output = run("gdb", "-nx", "-batch", *target, "-x", ROOT / "tests/tools/gdb_frames.py")
    assert "FRAMES " in output.stdout, output.stderr
    return {int(tid): frames for tid, frames in
            json.JSONDecoder().raw_decode(output.stdout.partition("FRAMES ")[2])[0].items()}
