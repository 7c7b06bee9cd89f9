"""Runs the suites: main.py BUILD_DIR [SUITE[:WORD]...]

Each function of a suite whose name starts with `case_` is one case, and takes a Bench.
"""
import importlib
import sys
import tempfile
from pathlib import Path

from measure import Bench


def main() -> None:
    every = sorted(path.stem for path in Path(__file__).with_name("suites").glob("*.py"))
    for choice in sys.argv[2:] or every:
        suite, _, word = choice.partition(":")
        if suite not in every:
            sys.exit(f"no suite is named {suite}; there are: {', '.join(every)}")
        print(f"\n## {suite}\n\n| work | stackpeek | peer | peer's figure | ratio |")
        print("| --- | --- | --- | --- | --- |")
        for name, case in vars(importlib.import_module(f"suites.{suite}")).items():
            if name.startswith("case_") and word in name:
                with tempfile.TemporaryDirectory() as directory, \
                        Bench(Path(sys.argv[1]).resolve(), Path(directory)) as bench:
                    case(bench)


if __name__ == "__main__":
    main()
