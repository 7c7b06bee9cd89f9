"""Building, starting and looking at the processes that tests use."""
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = ROOT / "tests" / "targets"
# Ids that need no entry in /etc/passwd.
USER, OTHER_USER = 61001, 61002
# gcc-multilib, which would supply the kernel's headers, conflicts with cross compilers.
I386 = "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"


def as_user(user=None, caps=(), groups=()):
    """The words that run a command as another user, with just these capabilities."""
    if user is None:
        return []
    wanted = ",".join(["-all"] + ["+" + cap for cap in caps])
    members = "--groups=" + ",".join(map(str, groups)) if groups else "--clear-groups"
    return ["setpriv", f"--reuid={user}", f"--regid={user}", members,
            f"--inh-caps={wanted}", f"--ambient-caps={wanted}"]


def run(*command, status=0, timeout=120, **options):
    """Runs a command to its end. `status` is the one expected, or None for any."""
    options = {"encoding": "utf-8", "errors": "surrogateescape", **options}
    result = subprocess.run([*map(str, command)], capture_output=True, timeout=timeout, **options)
    assert status in (None, result.returncode), \
        f"{command} ended with {result.returncode}:\n{result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result


def wait_until(condition, timeout=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def thread_ids(pid):
    return sorted(map(int, os.listdir(f"/proc/{pid}/task")))


def thread_file(pid, tid, name):
    return Path(f"/proc/{pid}/task/{tid}/{name}").read_text(errors="surrogateescape")


def thread_state(pid, tid=None):
    return thread_file(pid, tid or pid, "stat").rpartition(")")[2].split()[0]


def times_scheduled(pid):
    return {tid: thread_file(pid, tid, "schedstat").split()[2] for tid in thread_ids(pid)}


def children(pid):
    return [int(child) for tid in thread_ids(pid)
            for child in thread_file(pid, tid, "children").split()]


def is_unsettled(pid, tid):
    """State D passes by itself, as when a page comes from the disk, except after a vfork."""
    state = thread_state(pid, tid)
    return state == "R" or state == "D" and not thread_file(pid, tid, "children")


def wait_parked(pid, running=0):
    """Waits until all threads stay where they wait, but for so many that are well into a loop."""
    def schedstats():
        return {tid: thread_file(pid, tid, "schedstat") for tid in thread_ids(pid)}

    def is_still():
        try:
            before = schedstats()
            time.sleep(0.01)
            moving = {tid for tid in before if is_unsettled(pid, tid)}
            after = schedstats()
        except (FileNotFoundError, ProcessLookupError):
            assert os.path.exists(f"/proc/{pid}"), "the process has gone"
            return False
        moving |= {tid for tid in after if before.get(tid) != after[tid]}
        return len(moving) == running and all(
            int(after.get(tid, "0").split()[0]) > 10e6 for tid in moving)
    wait_until(is_still)


class Builder:
    COMPILERS = {".c": "gcc", ".cc": "g++", ".rs": "rustc"}

    def __init__(self, directory):
        self.directory, self.built = directory, {}

    def __call__(self, source, *flags, compiler=None):
        """Gives the program's path. Its name is that of the source, without the ending."""
        source = TARGETS / source
        compiler = compiler or self.COMPILERS[source.suffix]
        key = source, flags, compiler
        if key not in self.built:
            program = Path(tempfile.mkdtemp(dir=self.directory)) / source.stem
            program.parent.chmod(0o755)
            usual = ["-g"] if compiler == "rustc" else ["-O2", "-g", "-pthread", "-D_GNU_SOURCE"]
            run(compiler, *usual, source, *flags, "-o", program)
            self.built[key] = program
        return self.built[key]


class Processes:
    """Starts processes, each in a group of its own, and kills those groups at the end."""

    def __init__(self):
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            # Until it has been collected, its id cannot have passed to another process.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass

    def __call__(self, *command, ready="ready", user=None, caps=(), **options):
        """Waits for a line of output that holds `ready`, unless that is None."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        process = subprocess.Popen([*as_user(user, caps), *map(str, command)], bufsize=0,
                                   start_new_session=True, **options)
        self.started.append(process)
        while ready and ready not in read_line(process):
            pass
        return process


def read_line(process, timeout=60):
    assert select.select([process.stdout], [], [], timeout)[0], f"{process.args} is silent"
    line = process.stdout.readline().decode(errors="surrogateescape")
    assert line, f"{process.args} ended with {process.wait()}"
    return line.rstrip("\n")


class Crowd:
    def __init__(self, start, program, count, gauge, spin, **how):
        self.gauge = gauge
        self.pid = start(program, count, 32, gauge, *([0] if spin else []), **how).pid
        wait_parked(self.pid, running=int(spin))

    def interrupted(self):
        """How many of its waits have ended in EINTR."""
        return int.from_bytes(self.gauge.read_bytes()[8:], "little")


def counts_of(witness):
    """The counts of a process of tests/targets/witness.c, or of one that answers as it does."""
    witness.stdin.write(b"\n")
    return json.loads(read_line(witness))


class Stackpeek:
    def __init__(self, path, route=("--no-daemon",), prefix=()):
        self.path, self.route, self.prefix = path, route, prefix

    def as_user(self, user, caps=(), groups=()):
        return self.under(*as_user(user, caps, groups))

    def under(self, *prefix):
        """The same command, run by another such as `unshare`."""
        return Stackpeek(self.path, self.route, (*self.prefix, *prefix))

    def __call__(self, *arguments, **options):
        """Runs it with exactly these arguments; the options are those of run()."""
        return run(*self.prefix, self.path, *arguments, **options)

    def snap(self, *arguments, **options):
        return self(*self.route, *arguments, **options)

    def json(self, *arguments, **options):
        text = self.snap("--format=json", *arguments, **options).stdout
        assert "crashed or hung" not in text, "a worker died"
        return json.loads(text)

    def process(self, *arguments, **options):
        """The JSON of the one process that the arguments name."""
        [process] = self.json(*arguments, **options)["processes"]
        return process


class Daemon:
    def __init__(self, stackpeek, start, socket, *options, prefix=(), **how):
        self.socket, self.log_path = Path(socket), Path(tempfile.mktemp(dir=Path(socket).parent))
        with self.log_path.open("w") as log:
            self.process = start(*prefix, stackpeek.path.with_name("stackpeekd"), "--socket",
                                 socket, *options, ready=None, stderr=log, **how)
        self.pid = self.process.pid
        wait_until(lambda: "listening" in self.log() or self.process.poll() is not None)
        assert self.process.returncode is None, self.log()
        self.client = Stackpeek(stackpeek.path, ("--socket", socket))

    def log(self):
        return self.log_path.read_text()


def threads(process):
    """Each thread's JSON by its id, with its stack's "frames" and "end" added."""
    return {thread["tid"]: {**thread, "frames": stack.get("frames", []), "end": stack["end"]}
            for stack in process["stacks"] for thread in stack.get("threads", [])}


def only_thread(process):
    [thread] = threads(process).values()
    return thread


def ends(process):
    return {stack["end"] for stack in process["stacks"]}


def thread_named(process, name):
    [thread] = [thread for thread in threads(process).values() if thread["name"] == name]
    return thread


def functions(stack):
    """Of a stack or of a thread from threads(), innermost first; None where there is no name."""
    return [frame.get("function") for frame in stack.get("frames", [])]


def physical_frames(stack):
    return [frame for frame in stack.get("frames", []) if not frame["inlined"]]


def has_chain(stack, *chain):
    """Whether these functions follow one another in the stack."""
    names = functions(stack)
    return any(tuple(names[i:i + len(chain)]) == chain for i in range(len(names)))
