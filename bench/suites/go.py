"""Goroutines, beside delve and the runtime's own traceback. Debian's Go builds the program."""
import os
import re
import subprocess
from pathlib import Path

from measure import (ROOT, Bench, Command, median_of, peak_memory, report, show_size, time_command,
                     time_once)


def build(bench: Bench, name: str, link: str) -> Path:
    subprocess.run(["go", "build", f"-ldflags={link}", "-o", bench.directory / name, "."],
                   cwd=ROOT / "tests/targets/go/zoo", env={**os.environ, "GO111MODULE": "off"},
                   check=True)
    return bench.directory / name


def start_crowd(bench: Bench, program: Path, count: int) -> int:
    """One more goroutine wakes each millisecond, as some do in any server."""
    return bench.start([program, "crowd", count, "ticking"])


def own_traceback(program: subprocess.Popen[str]) -> float:
    """The seconds that runtime.Stack(all) took, by the program's own clock."""
    assert program.stdin and program.stdout
    print(file=program.stdin, flush=True)
    lines = "".join(iter(program.stdout.readline, "end\n"))
    return int(re.findall(r"^took (\d+)", lines, re.M)[0]) / 1e9


def case_delve(bench: Bench) -> None:
    """delve needs symbols, so it gets a build that has them."""
    stripped = start_crowd(bench, build(bench, "stripped", "-s -w"), 10000)
    ours = time_command([bench.stackpeek, "--no-daemon", stripped])
    ours_json = time_command([bench.stackpeek, "--no-daemon", "--format=json", stripped])
    whole = start_crowd(bench, build(bench, "whole", ""), 10000)
    (script := bench.directory / "script").write_text("goroutines -t\nexit\nn\n")
    delve = time_once(["dlv", "attach", whole, "--allow-non-terminal-interactive"], script)
    report("10,000 goroutines, no daemon", ours, {"delve": delve})
    report("the same as JSON", ours_json, {"delve": delve})


def case_warm(bench: Bench) -> None:
    pid = start_crowd(bench, build(bench, "stripped", "-s -w"), 10000)
    program = bench.processes[-1]
    command: Command = [bench.stackpeek, "--socket", bench.daemon(), pid]
    ours, ours_json = time_command(command), time_command([*command, "--format=json"])
    peers = {"runtime.Stack(all)": median_of(lambda: own_traceback(program))}
    report("10,000 goroutines, warm daemon", ours, peers)
    report("the same as JSON", ours_json, peers)


def case_million(bench: Bench) -> None:
    """The target takes 3 GB."""
    program = build(bench, "stripped", "-s -w")
    for count in 100_000, 1_000_000:
        command: Command = [bench.stackpeek, "--no-daemon", start_crowd(bench, program, count)]
        report(f"{count:,} goroutines", time_command(command), {})
    report("the same as JSON", time_command([*command, "--format=json"]), {})
    report("the same, peak memory", peak_memory([*command, "--format=json"]), {}, show_size)
