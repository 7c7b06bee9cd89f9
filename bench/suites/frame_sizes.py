"""The data-flow pass over every function of large programs, checked against their CFI."""
import json
from pathlib import Path

from measure import Bench, output_of, report

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


def case_functions(bench: Bench) -> None:
    for path in (LIBRARIES / "libc.so.6", Path("/usr/bin/python3"), Path("/usr/bin/gdb"),
                 max(LIBRARIES.glob("libLLVM-*.so.1")),
                 Path("/usr/aarch64-linux-gnu/lib/libc.so.6"), Path("/usr/lib32/libstdc++.so.6")):
        counts = json.loads(output_of([bench.build / "tests/tools/frame_sizes", "marked", "calls",
                                       path]))
        report(f"a function of {path}: {counts['answered']:,} of {counts['sites']:,} call "
               f"sites answered, {counts['wrong']} wrong", counts["median_ns"] / 1e9, {})
