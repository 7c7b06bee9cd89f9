"""What independent tools say about a process or a file."""
import json
import re

from harness import physical_frames, run, threads


def eu_stack(*target):
    """Each thread's addresses, by its id. The target is "-p", PID or "--core", FILE."""
    stacks = {}
    for line in run("eu-stack", "-q", "-n", "0", *target, status=None).stdout.splitlines():
        if found := re.match(r"TID (\d+):", line):
            addresses = stacks[int(found[1])] = []
        elif found := re.match(r"#\d+\s+(0x\w+)", line):
            addresses.append(int(found[1], 16))
    return stacks


def addresses(process):
    """The same from our JSON."""
    return {tid: [int(frame["address"], 16) for frame in physical_frames(thread)]
            for tid, thread in threads(process).items()}


def llvm_symbolizer(path, offsets):
    """For each offset a list of (function, file, line), innermost first."""
    output = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={path}",
                 input="".join(f"{offset:#x}\n" for offset in offsets)).stdout
    return [[(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in output.splitlines()]


def readelf_rows(path):
    """{(start, end): {address: {column: rule}}} for .eh_frame, without the undefined rules."""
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
                                       if rule != "u"}
    return {(start, end): {at: row for at, row in rows.items() if at < end}
            for (start, end), rows in fdes.items() if start < end}
