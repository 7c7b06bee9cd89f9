"""Making core files of processes that a test has started."""
import os
import resource
import signal
from pathlib import Path

from harness import run


def dumping_in(directory):
    """The options of start() for a process whose core the kernel is to write there."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    assert pattern.startswith("core"), "these tests need `sysctl kernel.core_pattern=core`"
    return {"cwd": directory, "preexec_fn": lambda: resource.setrlimit(
        resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)}


def kernel_core(process, directory, send=signal.SIGABRT):
    if send:
        os.kill(process.pid, send)
    process.wait(60)
    [core] = Path(directory).glob("core*")
    return core.rename(core.with_name(f"dump.{process.pid}"))


def gdb_core(process, directory):
    run("gdb", "-nx", "-batch", "--readnever", "-p", process.pid,
        "-ex", f"gcore {directory}/dump.{process.pid}")
    return Path(directory) / f"dump.{process.pid}"


def compressed(core):
    run("zstd", "-q", core)
    return core.with_name(core.name + ".zst")
