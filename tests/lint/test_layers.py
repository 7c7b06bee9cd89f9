"""Each folder uses only those before it."""
import re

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
