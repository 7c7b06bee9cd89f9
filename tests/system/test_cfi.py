"""The CFI interpreter against readelf."""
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
