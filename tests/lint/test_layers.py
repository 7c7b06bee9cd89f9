"""Each folder uses only those before it."""
import re

import pytest

from harness import ROOT


def test_includes_point_one_way():
    order = re.findall(r"^subdir\('(\w+)'\)", (ROOT / "lib/meson.build").read_text(), re.M)
    order.insert(order.index("model") + 1, "proto")
    rank = {name: i for i, name in enumerate(order)} | {"daemon": 99, "client": 99}
    checked = 0
    for name in rank:
        folder = ROOT / name if (ROOT / name).is_dir() else ROOT / "lib" / name
        for path in folder.rglob("*.[ch]"):
            for used in re.findall(r'#include "(?:lib/)?(\w+)/', path.read_text()):
                assert used in (name, "include") or rank[used] < rank[name], f"{path} uses {used}"
                checked += 1
    assert checked > 500


@pytest.mark.parametrize("folder, order", [
    ("lib/target/live", ["kernel", "threads", "inquiries", "recording", ""]),
    ("lib/report", ["common", "profile", "json", "text", ""]),
    ("lib/snapshot", ["stacks", "worker", "front", ""]),
    ("lib/debugger", ["space", "worker", "front", "caller", ""]),
    ("daemon", ["common", "config", "socket", "watch", "http", ""]),
    ("client", ["common", "files", "recording", "doctor", "dap", ""]),
])
def test_subfolders_point_one_way(folder, order):
    top, prefix = ROOT / folder, folder.removeprefix("lib/")
    assert sorted(p.name for p in top.iterdir() if p.is_dir()) == sorted(order[:-1])
    for rank, name in enumerate(order):
        for path in (top / name).glob("*.[ch]"):
            for used in re.findall(rf'#include "{prefix}/(?:(\w+)/)?', path.read_text()):
                assert order.index(used) <= rank, f"{path} uses {folder}/{used}"
