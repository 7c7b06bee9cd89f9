"""Stripped Go programs on arm64 and i386, against what their own runtimes say."""
import io
import types

import pytest

from emulator import Machine, lay_out
from go_tools import DEBIAN, available, goroutine_in, goroutines, toolchain
from harness import I386, functions, has_chain, run, threads, wait_parked
from test_goroutines import assert_equal_to_traceback

VERSIONS = [pytest.param(version, marks=() if version == DEBIAN else pytest.mark.long)
            for version in available(16, 18, 20, 22, 24, 26)]
C_FOR = {"arm64": {"CC": "aarch64-linux-gnu-gcc"}, "386": {"CGO_CFLAGS": " ".join(I386)}}
# What the busy goroutine of each kind of load is in.
LOADS = {"spin": "main.spin", "preempt": "main.spin", "clock": "main.readClock",
         "systemstack": "main.onSystemStack", "morestack": "main.growStacks",
         "signal": "main.signalSelf"}


def cross_build(go, arch, name, *flags):
    program = go.directory / "-".join([name, arch, *flags])
    if not program.exists():
        run(go.command, "build", *flags, "-ldflags=-s -w", "-o", program, ".", timeout=600,
            cwd=go.directory / name, env={**go.environment, **C_FOR[arch], "GOARCH": arch,
                                          "CGO_ENABLED": "1" if name == "mixed" or flags else "0"})
    return program


class I386Host:
    def __init__(self, go, start, stackpeek):
        self.go, self.launch, self.process = go, start, stackpeek.process

    def start(self, name, *arguments, flags=()):
        self.program = self.launch(cross_build(self.go, "386", name, *flags), *arguments)
        return self.program.pid

    def traceback_source(self):
        return self.program

    wait_parked = staticmethod(wait_parked)


class Arm64Host:
    def __init__(self, go, machine, scratch):
        self.go, self.machine, self.scratch, self.pid = go, machine, scratch, None
        self.process, self.wait_parked = machine.process, machine.wait_parked

    def start(self, name, *arguments):
        self.pid, _ = self.machine.start(name, *arguments)
        return self.pid

    def traceback_source(self):
        (self.scratch / "answer").write_text(self.machine.shell(
            "echo >/tmp/silent; until grep -qx end /tmp/log; do sleep 0.1; done; "
            "cat /tmp/log").stdout)
        return types.SimpleNamespace(stdin=io.BytesIO(), stdout=(self.scratch / "answer").open())


@pytest.fixture(scope="module", params=VERSIONS)
def go(request, public_dir):
    return toolchain(request.param, public_dir)


@pytest.fixture(scope="module")
def machine(go):
    lay_out(go.directory / "arm64", {name: cross_build(go, "arm64", name)
                                     for name in ("zoo", "mixed")})
    with Machine(go.directory / "arm64") as machine:
        yield machine


@pytest.fixture(params=["i386", pytest.param("arm64", marks=pytest.mark.unsanitized)])
def host(request, go, start, stackpeek, scratch):
    if request.param == "i386":
        yield I386Host(go, start, stackpeek)
        return
    host = Arm64Host(go, request.getfixturevalue("machine"), scratch)
    yield host
    host.machine.shell(f"kill -9 {host.pid}; wait {host.pid}", status=None)


def assert_zoo(go, host, pid):
    host.wait_parked(pid)
    process = host.process(pid)
    assert_equal_to_traceback(process, host.traceback_source(), go.minor)
    assert goroutine_in(process, "main.labelled")["labels"] == {"user": "ada", "route": '/a "b"'}
    reader = goroutine_in(process, "main.inSyscall")
    assert has_chain(threads(process)[reader["tid"]], *functions(reader))
    assert threads(process)[reader["tid"]]["syscall"] == "read"


def test_equal_to_the_runtimes_own_traceback(go, host):
    assert_zoo(go, host, host.start("zoo", "zoo"))


@pytest.mark.long
def test_position_independent_i386(go, start, stackpeek):
    host = I386Host(go, start, stackpeek)
    assert_zoo(go, host, host.start("zoo", "zoo", flags=["-buildmode=pie"]))


@pytest.mark.parametrize("load", LOADS)
def test_running_goroutines(go, host, load):
    pid = host.start("zoo", "busy", load)
    ends = []
    for look in range(30):
        if look >= 3 and "complete" in ends:
            break
        process = host.process(pid)
        busy = [goroutine for goroutine in goroutines(process).values()
                if LOADS[load] in functions(goroutine) or goroutine["end"] != "complete"]
        ends += [goroutine["end"] for goroutine in busy if LOADS[load] in functions(goroutine)]
        assert busy and not any(goroutine["end"] == "corrupt_stack" for goroutine in busy)
    assert "complete" in ends


def test_through_c_and_back(host):
    pid = host.start("mixed")
    host.wait_parked(pid)
    process = host.process(pid)
    assert {stack["end"] for stack in process["stacks"]} == {"complete"}
    for start, relays, sleeps in (("main.sleepInC", 0, 1), ("main.parkInCallback", 2, 0),
                                  ("main.sleepInCallback", 1, 1)):
        names = functions(goroutine_in(process, start))
        assert (names.count("crosscall2"), names.count("main.goRelay"), names.count("pause")) == \
            (relays, relays, sleeps)
