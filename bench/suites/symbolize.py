"""stackpeek symbolize from a cold start, with inlined frames and lines."""
import random
import re
from pathlib import Path

from measure import ROOT, Bench, Command, output_of, peak_memory, report, show_size, time_command

LLVM = "llvm-symbolizer-19"
MANY = 100_000


def compare(bench: Bench, what: str, file: Path, addresses: list[int], base: int,
            peers: dict[str, Command]) -> None:
    """The peers take a PE file's addresses with its preferred base added."""
    ours, theirs = bench.directory / "ours", bench.directory / "theirs"
    command = [bench.stackpeek, "symbolize", file]
    for count, work in (1, f"{what}, 1 address"), (MANY, f"{what}, {MANY:,} addresses"):
        chosen = random.Random(1).choices(addresses, k=count)
        ours.write_text("".join(f"{address:#x}\n" for address in chosen))
        theirs.write_text("".join(f"{base + address:#x}\n" for address in chosen))
        report(work, time_command(command, ours),
               {name: time_command(peer, theirs) for name, peer in peers.items()})
    report(f"{work}, peak memory", peak_memory(command, ours),
           {name: peak_memory(peer, theirs) for name, peer in peers.items()}, show_size)


def case_pdb(bench: Bench) -> None:
    """llvm-symbolizer crashes on a function with a call inlined from another module, so those
    functions are left out."""
    program = Path(output_of([ROOT / "scripts/fetch-msvc-files"]).strip(), "win32-x64/conpty.node")
    listing = output_of(["llvm-pdbutil-19", "dump", "--symbols", program.with_suffix(".pdb")])
    usable: set[int] = set()
    crashing: set[int] = set()
    for function in re.split(r"S_[GL]PROC32 ", listing)[1:]:
        if place := re.search(r"addr = 0001:(\d+), code size = (\d+)", function):
            start = 0x1000 + int(place[1])
            has_import = re.search(r"inlinee = 0x8\w{7}", function)
            (crashing if has_import else usable).update(range(start, start + int(place[2])))
    compare(bench, "MSVC PDB", program, sorted(usable - crashing), 0x180000000,
            {"llvm-symbolizer": [LLVM, f"--obj={program}"]})


def compare_elf(bench: Bench, what: str, file: Path) -> None:
    symbols = re.findall(r"^(\w{16}) (\w{16}) [tT] ", output_of(["nm", "-S", file]), re.MULTILINE)
    addresses = {int(start, 16) + offset for start, size in symbols
                 for offset in range(int(size, 16))}
    compare(bench, what, file, sorted(addresses), 0,
            {"llvm-symbolizer": [LLVM, f"--obj={file}"],
             "addr2line": ["addr2line", "-f", "-i", "-C", "-e", file]})


def case_libc(bench: Bench) -> None:
    notes = output_of(["readelf", "-n", "/lib/x86_64-linux-gnu/libc.so.6"])
    [build_id] = re.findall(r"Build ID: (\w+)", notes)[:1]
    compare_elf(bench, "libc, compressed DWARF",
                Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"))


def case_rust(bench: Bench) -> None:
    program = bench.directory / "pool"
    output_of(["rustc", "-O", "-g", ROOT / "tests/targets/pool.rs", "-o", program])
    compare_elf(bench, "Rust program", program)


def case_c(bench: Bench) -> None:
    compare_elf(bench, "stackpeek itself", bench.stackpeek)
