"""What recording and watching cost: CPU time and memory, and the target's throughput."""
import json
import math
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from measure import Bench, Command, output_of, peak_memory, report, show_size, words


def show_share(share: float) -> str:
    return f"{100 * share:.2g}% of a core"


def family(pid: int) -> list[int]:
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def cpu_time(pid: int) -> float:
    """Of a process and its children, those that it has collected included."""
    collected = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    return sum(map(int, collected)) / os.sysconf("SC_CLK_TCK") + sum(
        int(task.read_text().split()[0]) / 1e9
        for member in family(pid) for task in Path(f"/proc/{member}/task").glob("*/schedstat"))


def cpu_share(pid: int, seconds: float) -> float:
    before, start = cpu_time(pid), time.monotonic()
    time.sleep(seconds)
    return (cpu_time(pid) - before) / (time.monotonic() - start)


def recording(bench: Bench, *arguments: object) -> Command:
    return [bench.stackpeek, "record", "--no-daemon", "--format=json", *arguments]


def case_crowd(bench: Bench) -> None:
    pid = bench.start([bench.compile("tests/targets/crowd.c"), 1000, 32, "gauge", 0])
    result = bench.directory / "result.json"
    recorder = bench.start(recording(bench, pid, "--duration=7s", "-o", result), None)
    time.sleep(1)
    share = cpu_share(recorder, 5)
    bench.processes[-1].wait()
    rate = json.loads(result.read_text())["recording"]["rate_reached"]
    report(f"100 Hz on 1,000 parked threads and a busy one: {rate:.1f} Hz", share, {}, show_share)


def case_redis(bench: Bench) -> None:
    """Short runs with and without a recording take turns, since the machine's speed drifts."""
    socket = bench.directory / "redis.sock"
    pid = bench.start(["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""],
                      "eady to accept")
    bench.start(["redis-benchmark", "-s", socket, "-t", "get", "-l", "-q"], None)

    def commands() -> int:
        counts = output_of(["redis-cli", "-s", socket, "info", "stats"])
        return int(re.findall(r"total_commands_processed:(\d+)", counts)[0])

    def throughput() -> float:
        before, start = commands(), time.monotonic()
        time.sleep(0.5)
        return (commands() - before) / (time.monotonic() - start)

    daemon = bench.daemon()
    daemon_pid = bench.processes[-1].pid
    ratios, shares = [], []
    for _ in range(int(os.environ.get("ROUNDS", 60))):
        plain = throughput()
        with subprocess.Popen(words([bench.stackpeek, "record", "--socket", daemon, pid]),
                              stdout=subprocess.DEVNULL) as recorder:
            time.sleep(0.15)
            before, start = cpu_time(daemon_pid), time.monotonic()
            ratios.append(throughput() / plain)
            shares.append((cpu_time(daemon_pid) - before) / (time.monotonic() - start))
            recorder.terminate()
    error = statistics.stdev(ratios) / math.sqrt(len(ratios))
    report(f"100 Hz on redis-server under redis-benchmark: throughput "
           f"{100 * (statistics.mean(ratios) - 1):+.1f}% ± {100 * error:.1f}",
           statistics.median(shares), {}, show_share)


def case_watch(bench: Bench) -> None:
    """Half of them have 18 parked threads, and half have two, of which one keeps waking."""
    programs = [bench.compile("tests/targets/crowd.c"), bench.compile("tests/targets/split.c")]
    for i in range(50):
        bench.start([programs[0], 17, 32, f"gauge{i}"])
        bench.start([programs[1], "sss", 300000])
    config = bench.directory / "conf"
    config.write_text("[service all]\n" + "".join(f"target_executable = {program}\n"
                                                  for program in programs))
    bench.daemon("--config", config)
    daemon = bench.processes[-1].pid
    time.sleep(5)
    report("watching 100 processes with 1,000 threads", cpu_share(daemon, 15), {}, show_share)
    sizes = [int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
             for pid in family(daemon)]
    report("the same: peak memory of the daemon and its helpers", 1024.0 * sum(sizes), {},
           show_size)


def case_hour(bench: Bench) -> None:
    """An hour at 100 Hz has as many ticks as 72 s at 5,000 Hz."""
    program = bench.compile("tests/targets/split.c")
    pid = bench.start([program, "csc", 3000])
    for label, seconds in ("a minute", 1.2), ("an hour", 72):
        report(f"peak memory for the ticks of {label}",
               peak_memory(recording(bench, pid, "--rate=5000", f"--duration={seconds}")), {},
               show_size)
