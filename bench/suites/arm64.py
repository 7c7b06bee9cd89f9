"""stackpeek and eu-stack inside the same emulated arm64 machine."""
import importlib
import sys
import time
from pathlib import Path
from typing import Any

from measure import ROOT, Bench, median_of, output_of, report

sys.path.append(str(ROOT / "tests"))
emulator = importlib.import_module("emulator")

DEPTH = 32
OWNER = ["/usr/bin/setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"]


def arm64_machine(bench: Bench, **programs: Path) -> Any:
    crowd = bench.compile("tests/targets/crowd.c", compiler="aarch64-linux-gnu-gcc")
    emulator.lay_out(bench.directory / "root", {"crowd": crowd, **programs})
    return emulator.Machine(bench.directory / "root")


def time_inside(machine: Any, line: str) -> float:
    """Less the time that it takes to run nothing."""
    def sample(command: str) -> float:
        start = time.perf_counter()
        machine.shell(f"{command} >/dev/null")
        return time.perf_counter() - start

    return median_of(lambda: sample(line), 2) - median_of(lambda: sample(":"))


def case_time(bench: Bench) -> None:
    with arm64_machine(bench) as machine:
        for threads in 8, 200:
            pid, _ = machine.start("crowd", threads, DEPTH, f"/tmp/gauge{threads}")
            machine.wait_parked(pid)
            for work, ours, theirs in ("names", "--no-source", ""), ("lines", "", "-i -s"):
                report(f"emulated arm64, {threads} threads, {work}",
                       time_inside(machine, f"stackpeek --no-daemon --timeout=60s {ours} {pid}"),
                       {"eu-stack": time_inside(machine, f"eu-stack -n 0 {theirs} -p {pid}")})


def case_woken(bench: Bench) -> None:
    """How many parked threads a snapshot had to stop, and how many stacks still ended early."""
    zoo = bench.directory / "zoo"
    output_of(["env", "-C", ROOT / "tests/targets/go/zoo", "GO111MODULE=off", "GOARCH=arm64",
               "/usr/lib/go/bin/go", "build", "-o", zoo, "."])
    with arm64_machine(bench, zoo=zoo) as machine:
        machine.start("stackpeekd", "--socket", "/tmp/daemon.sock")
        for name, command in ("C", ["crowd", 100, DEPTH, "/tmp/gauge"]), ("Go", ["zoo", "zoo"]):
            pid, _ = machine.start(*OWNER, *command)
            machine.wait_parked(pid)
            for way, prefix, route in (("without BPF", OWNER, "--no-daemon"),
                                       ("root, alone", [], "--no-daemon"),
                                       ("daemon, with BPF", [], "--socket=/tmp/daemon.sock")):
                seen = [(thread["stopped"], stack["end"] != "complete")
                        for stack in machine.process(route, pid, prefix=prefix)["stacks"]
                        for thread in stack.get("threads", [])]
                woken, short = map(sum, zip(*seen))
                print(f"| emulated arm64, {name}, {way} | {woken} of {len(seen)} threads woken, "
                      f"{short} cut short | | | |", flush=True)
