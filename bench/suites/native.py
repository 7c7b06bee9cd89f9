"""Snapshots of native programs. CROWD_FLAGS adds compiler flags, as -fno-omit-frame-pointer."""
import os
import shutil
import signal
import statistics
import struct
import time

from measure import (ROOT, Bench, Command, median_of, output_of, peak_memory, race, report,
                     show_size, time_command, time_once)

DEPTH = 32


def crowd(bench: Bench, threads: int, *spin_cpu: int) -> int:
    program = bench.compile("tests/targets/crowd.c", *os.environ.get("CROWD_FLAGS", "").split())
    return bench.start([program, threads, DEPTH, bench.directory / "gauge", *spin_cpu])


def alone(bench: Bench, pid: int, *options: str) -> Command:
    return [bench.stackpeek, "--no-daemon", *options, pid]


def eu_stack(pid: int, *options: str) -> Command:
    return ["eu-stack", "-n", "0", *options, "-p", pid]


def peers(pid: int, with_lines: bool) -> dict[str, Command]:
    """QUICK=1 leaves out the debuggers, which take most of the time."""
    commands = {"eu-stack": eu_stack(pid, *(["-i", "-s"] if with_lines else []))}
    with open(f"/proc/{pid}/exe", "rb") as program:
        is_64_bit = program.read(5) == b"\x7fELF\x02"
    if shutil.which("pstack") and is_64_bit:
        is_peadar = "--no-src" in output_of(["sh", "-c", "pstack --help 2>&1; true"])
        commands["pstack"] = ["pstack", *(["-s"] if is_peadar and not with_lines else []), pid]
    if with_lines and not os.environ.get("QUICK"):
        commands["gdb"] = ["gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt"]
        commands["lldb"] = ["lldb", "-x", "-b", "-p", pid, "-o", "bt all"]
    return commands


def names_and_lines(bench: Bench, what: str, pid: int) -> None:
    race(f"{what}, names", alone(bench, pid, "--no-source"), peers(pid, False))
    race(f"{what}, lines", alone(bench, pid), peers(pid, True))


def case_small(bench: Bench) -> None:
    names_and_lines(bench, "8 threads", crowd(bench, 8))


def case_large(bench: Bench) -> None:
    pid = crowd(bench, 1000)
    names_and_lines(bench, "1,000 threads", pid)
    report("1,000 threads, lines, peak memory", peak_memory(alone(bench, pid)),
           {"eu-stack": peak_memory(eu_stack(pid, "-i", "-s"))}, show_size)


def case_i386(bench: Bench) -> None:
    program = bench.compile("tests/targets/crowd.c", "-m32", "-idirafter",
                            "/usr/include/x86_64-linux-gnu")
    for threads in 8, 1000:
        names_and_lines(bench, f"i386, {threads:,} threads",
                        bench.start([program, threads, DEPTH, bench.directory / "gauge"]))


def case_huge(bench: Bench) -> None:
    pid = crowd(bench, 10000)
    ours = time_command(["prlimit", "--nofile=1024", *alone(bench, pid, "--no-source")])
    report("10,000 threads, names, 1,024 descriptors", ours, {"eu-stack": time_once(eu_stack(pid))})


def case_daemon(bench: Bench) -> None:
    pid = crowd(bench, 1000)
    loop = bench.compile("bench/libunwind-loop.c", "-lunwind-ptrace", "-lunwind-generic")
    rounds = [float(line) for line in output_of([loop, pid, 6]).split()]
    peer = {"warm libunwind-ptrace, no names": statistics.median(rounds[1:])}
    ours = [bench.stackpeek, "--socket", bench.daemon(), pid]

    def run_every_thread() -> None:
        for stop_or_go in signal.SIGSTOP, signal.SIGCONT:
            os.kill(pid, stop_or_go)
            time.sleep(0.04)

    report("1,000 idle threads, warm daemon, lines", time_command(ours), peer)
    report("the same, when all have run since", time_command(ours, before=run_every_thread), peer)


def case_busy(bench: Bench) -> None:
    pid = bench.start([bench.compile("tests/targets/busy.c"), 32])
    race("32 busy threads, names", alone(bench, pid, "--no-source"), {"eu-stack": eu_stack(pid)})


def case_pause(bench: Bench) -> None:
    """The longest time that a spinning thread was kept from its own processor, as it saw it."""
    pid = crowd(bench, 8, 1)

    def pause_under(command: Command) -> float:
        def sample() -> float:
            with open(bench.directory / "gauge", "r+b", buffering=0) as gauge:
                gauge.write(bytes(8))
                time_once(command)
                return int(struct.unpack("Q", os.pread(gauge.fileno(), 8, 0))[0]) / 1e9
        return median_of(sample)

    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {0})
    peer = {"eu-stack": pause_under(eu_stack(pid))}
    for how in "auto", "always":
        report(f"pause of a running thread, --stop {how}",
               pause_under(alone(bench, pid, "--no-source", f"--stop={how}")), peer)
    os.sched_setaffinity(0, processors)


def case_redis(bench: Bench) -> None:
    names_and_lines(bench, "redis-server", bench.start(
        ["redis-server", "--port", 0, "--unixsocket", "redis.sock"], "eady to accept"))


def case_node(bench: Bench) -> None:
    names_and_lines(bench, "node", bench.start(
        ["node", "-e", "setInterval(() => {}, 1e6); console.log('ready')"]))


def start_java(bench: Bench, program: object = "java", threads: int = 0) -> int:
    pid = bench.start([program, ROOT / "bench" / "Pool.java", threads])
    time.sleep(2)  # for the compiler threads
    return pid


def case_python(bench: Bench) -> None:
    names_and_lines(bench, "python3", bench.start(
        ["/usr/bin/python3", "-c", "import time; print('ready', flush=True); time.sleep(1e6)"]))
