"""Goroutines that run, move and change stacks while they are read."""
import json
import os
import re
import signal
import socket
import subprocess
import threading
import urllib.request
from collections import Counter

import pytest

from go_tools import as_go_prints, goroutine_in, goroutines, parse_traceback, with_go
from harness import functions, run, threads, wait_until


def check_swing(goroutine):
    """`left` and `right` never call each other, and recurse only to a few depths."""
    names = [name for name in functions(goroutine) if name in ("main.left", "main.right")]
    assert len(set(names)) <= 1 and len(names) <= 601
    if names:
        [line] = [frame["line"] for frame in goroutine["frames"]
                  if frame["function"] == "main.swing"]
        return names[0], line
    return None


@with_go(long=(15, 26))
def test_no_stack_is_torn(go, daemon, start):
    program = start(go.build("zoo"), "churn")
    calls, ends = set(), Counter()
    for _ in range(1000):
        process = daemon.client.process(program.pid)
        swinging = [goroutine for goroutine in goroutines(process).values()
                    if goroutine.get("created_by", {}).get("function") == "main.churn"]
        assert len(swinging) == 9
        for goroutine in swinging:
            ends[goroutine["end"]] += 1
            if goroutine["end"] == "complete":
                assert functions(goroutine)[-1] == "runtime.goexit"
                calls.add(check_swing(goroutine))
    assert len(calls - {None}) == 2  # each from its own line
    assert set(ends) <= {"complete", "running", "unreadable_stack", "no_unwind_info"}
    assert ends["complete"] > 0.98 * ends.total()


def is_subsequence(wanted, names):
    rest = iter(names)
    return all(any(re.fullmatch(pattern, name or "") for name in rest) for pattern in wanted)


CROSSINGS = {
    "spin": ["main.spin", "runtime.goexit"],
    "preempt": ["runtime.asyncPreempt", "main.spin", "runtime.goexit"],
    "clock": ["runtime.(nanotime|walltime)1?|time.now", "main.readClock", "runtime.goexit"],
    "systemstack": ["runtime.Stack.func1", "runtime.systemstack", "runtime.Stack",
                    "main.onSystemStack", "runtime.goexit"],
    "morestack": ["runtime.newstack", "runtime.morestack", "main.grow", "runtime.goexit"],
    "signal": ["runtime.sigtramp", "runtime.sigreturn.*", "syscall.Tgkill", "main.signalSelf",
               "runtime.goexit"],
    "mcall": ["runtime.(park_m|gosched_m)", "runtime.mcall", "main.yield", "runtime.goexit"],
    "rally": ["main.(left|right)", "main.swing", "runtime.goexit"],
}


# These pass too quickly to be caught by chance, so a breakpoint holds the thread there.
BRIEF = {"clock": "__vdso_clock_gettime", "morestack": "runtime.newstack",
         "signal": "runtime.sighandler", "mcall": "runtime.gosched_m"}


def stack_through(process, wanted):
    for stack in process["stacks"]:
        assert stack["end"] not in ("corrupt_stack", "bad_unwind_info"), functions(stack)
    return next((stack for stack in process["stacks"] if stack["end"] == "complete" and
                 is_subsequence(wanted, functions(stack))), None)


@with_go(26, long=(15, 16, 18, 20, 22, 24))
@pytest.mark.parametrize("kind", CROSSINGS)
@pytest.mark.parametrize("option", ["--stop=auto", "--stop=always", "--freeze"])
def test_a_walk_crosses(go, daemon, start, kind, option):
    wanted = CROSSINGS[kind][-2:] if kind in BRIEF else CROSSINGS[kind]
    pid = start(go.build("zoo"), "busy", kind).pid
    for _ in range(20):
        stack_through(daemon.client.process(option, pid), wanted)
    wait_until(lambda: stack_through(daemon.client.process(option, pid), wanted), timeout=60)


@with_go(26, long=(15, 16, 18, 20, 22, 24))
@pytest.mark.parametrize("kind", BRIEF)
def test_a_walk_crosses_from_a_breakpoint(go, stackpeek, start, kind):
    pid = start(go.build("zoo", link="-w"), "busy", kind).pid

    def is_seen_there():
        """Another thread may reach the breakpoint first, and gdb may then undo the stop."""
        os.kill(pid, signal.SIGCONT)
        run("gdb", "-nx", "-batch", "-p", pid, "-ex", "handle SIGCONT nostop noprint",
            "-ex", f"tbreak *'{BRIEF[kind]}'", "-ex", "continue",
            "-ex", "queue-signal SIGSTOP", "-ex", "detach", status=None)
        stack = stack_through(stackpeek.process(pid), CROSSINGS[kind])
        return stack and (stack["frames"][0]["module"] == "[vdso]" if kind == "clock" else
                          stack["frames"][0]["function"] == BRIEF[kind])

    wait_until(is_seen_there)


def test_a_running_goroutine_has_its_threads_frames(go, either_way, start):
    process = either_way.process(start(go.build("zoo"), "busy", "spin").pid)
    [spinner] = [one for one in goroutines(process).values() if "main.spin" in functions(one)]
    assert spinner["end"] == "complete"
    if spinner["state"] == "running":  # it is preempted now and then
        assert "main.spin" in functions(threads(process)[spinner["tid"]])


@pytest.fixture
def prometheus(start, scratch):
    """Its pid and a way to ask it, while it scrapes itself and answers queries without pause."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (scratch / "config").write_text(json.dumps({"scrape_configs": [
        {"job_name": "self", "scrape_interval": "100ms", "scrape_timeout": "100ms",
         "static_configs": [{"targets": [address]}]}]}))
    server = start("prometheus", f"--config.file={scratch}/config",
                   f"--storage.tsdb.path={scratch}", f"--web.listen-address={address}",
                   ready="Server is ready", stderr=subprocess.STDOUT, env={"PATH": "/usr/bin"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://{address}/{path}") as response:
            return response.read().decode()

    def load():
        while not done.is_set():
            get("metrics")
            get("api/v1/query?query=sum(rate(go_memstats_mallocs_total[1m]))")

    done = threading.Event()
    clients = [threading.Thread(target=load) for _ in range(3)]
    for client in clients:
        client.start()
    yield server.pid, get
    done.set()
    for client in clients:
        client.join()


def test_prometheus_under_load(stackpeek, prometheus):
    """A goroutine that its dumps always show in one place is there in a snapshot too."""
    pid, get = prometheus

    def dump():
        dumped = parse_traceback(get("debug/pprof/goroutine?debug=2"))
        return {(number, one["status"][0], tuple(one["frames"])) for number, one in dumped.items()}

    steady, seen, ends = dump(), Counter(), Counter()
    for _ in range(20):
        process = stackpeek.process(pid)
        steady &= dump()
        assert "notes" not in process
        for number, goroutine in goroutines(process).items():
            ends[goroutine["end"]] += 1
            seen[number, goroutine.get("wait_reason", goroutine["state"]),
                 tuple(as_go_prints(goroutine))] += 1
    assert len(steady) >= 15 and all(seen[goroutine] >= 15 for goroutine in steady)
    assert ends["complete"] > 0.99 * ends.total() and not ends["corrupt_stack"]


@pytest.mark.parametrize("kind, function", [("spin", "main.spin"),
                                            ("systemstack", "main.onSystemStack")])
def test_a_running_goroutine_in_a_core(go, stackpeek, start, scratch, kind, function):
    program = start(go.build("zoo"), "busy", kind)
    run("gcore", "-o", scratch / "core", program.pid)
    process = stackpeek.process("--core", scratch / f"core.{program.pid}")
    assert goroutine_in(process, function)["end"] == "complete"
