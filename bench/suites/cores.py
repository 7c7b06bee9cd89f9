"""Core files that the kernel wrote, which needs `sysctl kernel.core_pattern=core`."""
import os
import signal
from pathlib import Path

from measure import Bench, Command, output_of, peak_memory, race, report, show_size


def core_of(bench: Bench, command: Command) -> Path:
    os.kill(bench.start(["prlimit", "--core=unlimited", *command]), signal.SIGABRT)
    bench.processes[-1].wait()
    return next(bench.directory.glob("core*"))


def eu_stack(core: Path, *options: str) -> Command:
    return ["eu-stack", "-n", "0", *options, "--core", core]


def case_threads(bench: Bench) -> None:
    program = bench.compile("tests/targets/crowd.c")
    core = core_of(bench, [program, 1000, 32, bench.directory / "gauge"])
    race("core of 1,000 threads, names", [bench.stackpeek, "--no-source", "--core", core],
         {"eu-stack": eu_stack(core)})
    race("core of 1,000 threads, lines", [bench.stackpeek, "--core", core],
         {"eu-stack": eu_stack(core, "-i", "-s")})


def case_sparse(bench: Bench) -> None:
    core = core_of(bench, [bench.compile("tests/targets/crash.c"), 10240])
    ours: Command = [bench.stackpeek, "--no-source", "--core", core]
    race("core of 10 GB, names", ours, {"eu-stack": eu_stack(core)})
    report("the same, peak memory", peak_memory(ours), {"eu-stack": peak_memory(eu_stack(core))},
           show_size)


def case_compressed(bench: Bench) -> None:
    core = core_of(bench, [bench.compile("tests/targets/crash.c"), 1024, "touched"])
    output_of(["zstd", "--rm", core, "-o", packed := bench.directory / "packed.zst"])
    ours: Command = [bench.stackpeek, "--no-source", "--core", packed]
    race("zstd core of 1 GB, names", ours, {"zstd -dc": ["zstd", "-dc", packed]})
    report("the same, peak memory", peak_memory(ours), {}, show_size)
