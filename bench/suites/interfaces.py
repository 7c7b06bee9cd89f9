"""One snapshot with lines, through each interface. A row gives the slowest of its formats."""
import http.client
import os
import secrets
import shutil
import socket
import struct
import time
from collections.abc import Callable
from pathlib import Path

from measure import Bench, median_of, output_of, report, time_once
from suites.debuggers import library_flags, list_all_stacks, lldb_adapter
from suites.native import alone, crowd, eu_stack, start_java
from suites.wide import start_mappings, start_mariadb

FORMATS = "text", "json", "folded", "pprof", "flamegraph"
BUDGET = 0.3
Sample = Callable[[], float]


def timed(work: Callable[[], object]) -> Sample:
    def sample() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start
    return sample


def of_peer(sample: Sample) -> float:
    """One that takes seconds is timed once."""
    first = sample()
    return first if first > 1 else median_of(sample, BUDGET)


def slowest(sample: Callable[[str], float]) -> float:
    return max(median_of(lambda: sample(format), BUDGET) for format in FORMATS)


def ask_socket(path: Path, pid: int) -> None:
    """Connects, and reads the messages up to the last. Only that one has no body."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answer:
        connection.connect(str(path))
        varint = bytes(pid >> shift & 0x7f | (shift < 21) << 7 for shift in (0, 7, 14, 21))
        request = b"\x08\x01\x1a\x05\x08" + varint  # id 1, snapshot {pids}
        connection.sendall(struct.pack(">I", len(request)) + request)
        while (message := answer.read(*struct.unpack(">I", answer.read(4)))) != b"\x08\x01\x10\x01":
            assert message.startswith(b"\x08\x01\x1a"), message  # id 1, process


class Service:
    """A daemon that serves the process's executable over HTTP, so no other process may run that."""

    def __init__(self, bench: Bench, pid: int) -> None:
        self.token = secrets.token_hex()
        token, config = bench.directory / "token", bench.directory / "config"
        token.touch(0o600)
        token.write_text(self.token)
        config.write_text(f"[service s]\ntarget_executable = {os.readlink(f'/proc/{pid}/exe')}\n"
                          f"token_file = {token}\n")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.address = "%s:%d" % spare.getsockname()
        bench.daemon("--config", config, "--http", self.address)

    def get(self, format: str) -> None:
        connection = http.client.HTTPConnection(self.address)
        connection.request("GET", f"/debug/pprof/threads?format={format}",
                           headers={"Authorization": f"Bearer {self.token}"})
        response = connection.getresponse()
        assert response.read() and response.status == 200
        connection.close()


def own_times(bench: Bench, pid: int) -> dict[str, float]:
    """The library's time is that of a whole program, which starts a private server."""
    os.environ["STACKPEEK_PROGRAM"] = str(bench.stackpeek)
    printer = bench.compile("examples/print-stacks.c", *library_flags(bench))
    assert output_of([printer, pid])
    daemon = bench.daemon()
    times = {
        "command": slowest(lambda format: time_once(alone(bench, pid, f"--format={format}"))),
        "library": median_of(lambda: time_once([printer, pid]), BUDGET),
        "DAP": median_of(lambda: list_all_stacks([bench.stackpeek, "dap", "--no-daemon"], pid),
                         BUDGET),
        "socket, warm": median_of(timed(lambda: ask_socket(daemon, pid)), BUDGET)}
    service = Service(bench, pid)
    return times | {"HTTP, warm": slowest(lambda format: timed(lambda: service.get(format))())}


def compare(bench: Bench, what: str, pid: int) -> None:
    """QUICK=1 leaves out the peers."""
    times = own_times(bench, pid)
    printer, adapter = {}, {}
    if not os.environ.get("QUICK"):
        printer["eu-stack"] = of_peer(lambda: time_once(eu_stack(pid, "-i", "-s")))
        adapter["lldb's adapter"] = of_peer(lambda: list_all_stacks([lldb_adapter()], pid))
    for interface, seconds in times.items():
        report(f"{what}, {interface}", seconds, adapter if interface == "DAP" else printer)


def own_copy(bench: Bench, name: str) -> Path:
    """Java looks for its libraries beside the directory that it is in."""
    program = Path(shutil.which(name) or name).resolve()
    (bench.directory / "lib").symlink_to(program.parent.parent / "lib")
    (bench.directory / "bin").mkdir()
    return Path(shutil.copy(program, bench.directory / "bin"))


def case_tiny(bench: Bench) -> None:
    compare(bench, "2 threads", crowd(bench, 1))


def case_java(bench: Bench) -> None:
    compare(bench, "java", start_java(bench, own_copy(bench, "java")))


def case_mariadb(bench: Bench) -> None:
    compare(bench, "mariadb", start_mariadb(bench, own_copy(bench, "/usr/sbin/mariadbd")))


def case_mappings(bench: Bench) -> None:
    compare(bench, "1,000 libraries", start_mappings(bench))


def case_growth(bench: Bench) -> None:
    """Ten times the threads may take ten times as long, so the ratio should be at least 1."""
    small = own_times(bench, crowd(bench, 1000))
    bench.__exit__()
    for interface, seconds in own_times(bench, crowd(bench, 10000)).items():
        report(f"10,000 threads, {interface}", seconds, {"10 times 1,000": 10 * small[interface]})
