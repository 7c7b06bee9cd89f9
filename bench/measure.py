"""Starting the processes of a benchmark, timing commands, and printing ratios."""
import functools
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[object]
PATIENCE = 30  # seconds, after which a command is ended


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def time_once(command: Command, stdin: Path | None = None) -> float:
    """Seconds from start to exit, with the output written to /dev/null. A failure is an error."""
    arguments = words(command)
    actions = [(os.POSIX_SPAWN_OPEN, 0, str(stdin or os.devnull), os.O_RDONLY, 0),
               (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
               (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    pid = os.posix_spawnp(arguments[0], arguments, os.environ, file_actions=actions)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
    signal.alarm(PATIENCE)
    _, status = os.waitpid(pid, 0)
    seconds = time.perf_counter() - start
    if not signal.alarm(0):
        return PATIENCE
    # eu-stack ends with 1 if some stack was cut short.
    if os.waitstatus_to_exitcode(status) not in ((0, 1) if "eu-stack" in arguments else (0,)):
        raise RuntimeError(f"{' '.join(arguments)} failed")
    return seconds


def medians_of(samplers: Sequence[Callable[[], float]], budget: float = 1.0) -> list[float]:
    """They take turns, so that a change in the machine's speed hits all alike.

    Each gives 3 to 200 samples after a warm-up, as many as fit in `budget` seconds. One that
    takes more than three seconds is run just once.
    """
    samples: list[list[float]] = [[] for _ in samplers]
    spent = [0.0] * len(samplers)
    for turn in range(201):
        for i, sample in enumerate(samplers):
            if spent[i] < budget or (turn <= 3 and samples[i][0] < 3):
                start = time.monotonic()
                samples[i].append(sample())
                spent[i] += time.monotonic() - start
    return [statistics.median(taken[1:] or taken) for taken in samples]


def median_of(sample: Callable[[], float], budget: float = 1.0) -> float:
    return medians_of([sample], budget)[0]


def time_command(command: Command, stdin: Path | None = None,
                 before: Callable[[], object] = lambda: None) -> float:
    """The median time of the whole command. `before` runs ahead of each run, and is not timed."""
    def sample() -> float:
        before()
        return time_once(command, stdin)

    return median_of(sample)


def output_of(command: Command) -> str:
    return subprocess.run(words(command), check=True, capture_output=True, text=True).stdout


def peak_memory(command: Command, stdin: Path | None = None) -> float:
    """Bytes resident in the largest of the command's processes."""
    with open(stdin or os.devnull) as source:
        result = subprocess.run(["time", "-f", "%M", *words(command)], stdin=source, text=True,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return 1024.0 * int(result.stderr.split()[-1])


def show_time(seconds: float) -> str:
    if seconds == PATIENCE:
        return f"over {PATIENCE} s"
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def show_size(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


def report(work: str, ours: float, peers: Mapping[str, float],
           show: Callable[[float], str] = show_time) -> None:
    """One row for each peer, the best first. Less is better, so a ratio above 1 favours us."""
    for name, theirs in sorted(peers.items(), key=lambda peer: peer[1]):
        print(f"| {work} | {show(ours)} | {name} | {show(theirs)} | {theirs / ours:.1f}x |",
              flush=True)
    if not peers:
        print(f"| {work} | {show(ours)} | | | |", flush=True)


def race(work: str, ours: Command, peers: Mapping[str, Command]) -> None:
    """Times whole commands in turns, and reports them."""
    first, *rest = medians_of([functools.partial(time_once, command)
                               for command in (ours, *peers.values())])
    report(work, first, dict(zip(peers, rest)))


class Bench:
    """What one case has at hand. Its processes and its directory end with it."""

    def __init__(self, build: Path, directory: Path) -> None:
        self.build, self.directory = build, directory
        self.stackpeek = build / "client" / "stackpeek"
        self.processes: list[subprocess.Popen[str]] = []

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def compile(self, source: str, *flags: str, compiler: str = "gcc") -> Path:
        """`source` is relative to the top of the tree."""
        program = self.directory / Path(source).stem
        output_of([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", ROOT / source, *flags,
                   "-o", program])
        return program

    def start(self, command: Command, ready: str | None = "ready") -> int:
        """Gives its pid once a line of its output holds `ready`."""
        process = subprocess.Popen(words(command), stdin=subprocess.PIPE, stderr=subprocess.STDOUT,
                                   stdout=subprocess.PIPE if ready else subprocess.DEVNULL,
                                   text=True, start_new_session=True, cwd=self.directory)
        self.processes.append(process)
        if ready and not any(ready in line for line in process.stdout or []):
            raise RuntimeError(f"{command[0]} did not start")
        return process.pid

    def daemon(self, *options: object) -> Path:
        """Starts one, and gives its socket."""
        socket = self.directory / f"daemon-{len(self.processes)}.sock"
        self.start([self.build / "daemon" / "stackpeekd", "--socket", socket, *options],
                   "listening")
        return socket
