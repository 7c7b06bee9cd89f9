"""The CFI interpreter against readelf."""
import random
import shutil

import pytest

from harness import run
from oracles import readelf_rows


def our_rows(build_dir, path):
    fdes = {}
    for line in run(build_dir / "tests/tools/cfi_rows", path).stdout.splitlines():
        first, *words = line.split()
        if first == "FDE":
            rows = fdes[int(words[0], 16), int(words[1], 16)] = {}
        else:
            rows[int(first, 16)] = dict(word.split("=") for word in words)
    return fdes


@pytest.mark.parametrize("compiler, name", [
    ("gcc", "libc.so.6"), ("gcc", "libstdc++.so.6"), ("gcc", "gdb"), ("gcc -m32", "libc.so.6"),
    ("aarch64-linux-gnu-gcc", "libc.so.6")])
def test_every_row_equals_readelf(build_dir, compiler, name):
    path = shutil.which(name) or run(*compiler.split(), f"-print-file-name={name}").stdout.strip()
    ours, theirs = our_rows(build_dir, path), readelf_rows(path)
    assert len(theirs) > 3000 and ours.keys() == theirs.keys()
    for fde in theirs:
        assert ours[fde] == theirs[fde]


def random_instruction(chance):
    """Any DW_CFA operation but those that the assembler places itself."""
    register, small = chance.choice([3, 6, 12, 13, 14, 15, 16]), chance.randrange(1, 64)
    signed, expression = chance.randrange(128), [2, 0x77, small]
    return chance.choice([
        [0x80 | register, small], [0xc0 | register], [0], [5, register, small], [6, register],
        [7, register], [8, register], [9, register, 1], [0x0c, 7, small], [0x0c, 6, 8, 0x0d, 7],
        [0x0c, 7, 8, 0x0e, small], [0x0f, *expression], [0x10, register, *expression],
        [0x11, register, signed], [0x12, 6, signed], [0x0c, 6, 8, 0x13, signed],
        [0x14, register, small], [0x15, register, signed], [0x16, register, *expression],
        [0x2e, small], [0x2f, register, small]])


def test_random_programs_equal_readelf(build_dir, scratch):
    chance, lines = random.Random(7), []
    for _ in range(300):
        lines.append(".cfi_startproc")
        remembered = 0
        for _ in range(chance.randrange(1, 30)):
            change = chance.choice([0, 0, 0, 1, -1] if remembered else [0, 0, 1])
            remembered += change
            code = {1: [0x0a], -1: [0x0b]}.get(change) or random_instruction(chance)
            lines += [".cfi_escape " + ",".join(map(str, code)),
                      f".skip {chance.choices([1, 70, 300, 66000], [60, 20, 19, 1])[0]}"]
        lines.append(".cfi_endproc")
    run("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", scratch / "random.so",
        input="\n".join(lines) + "\n")
    theirs = readelf_rows(scratch / "random.so")
    assert len(theirs) == 300 and our_rows(build_dir, scratch / "random.so") == theirs
