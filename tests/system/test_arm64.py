"""stackpeek on an arm64 kernel, against call chains that are known."""
import json

import pytest

from chains import (PARKED, RUNNING, assert_chains, assert_chains_in_core, frame_addresses,
                    parse_chains)
from emulator import Machine, lay_out, musl_flags
from harness import USER, as_user, functions, has_chain, run, thread_named, threads
from oracles import addresses, assert_equal_to_llvm_symbolizer, parse_eu_stack
from test_hangs import deadlocks, waits

GCC = "aarch64-linux-gnu-gcc"
SIGNED = "-mbranch-protection=pac-ret+leaf"
NO_CFI = "-fno-asynchronous-unwind-tables -fno-unwind-tables -g0"
PROGRAMS = {
    "plain": "chains.c",
    "signed": f"chains.c {SIGNED}",
    "unoptimised": "chains.c -O0 -mbranch-protection=pac-ret+b-key",
    "static": "chains.c -static -s -fomit-frame-pointer",
    "no-cfi": f"chains.c {NO_CFI} {SIGNED} -s",
    "musl": "chains.c",
    "musl-static": f"chains.c {NO_CFI} -fomit-frame-pointer -s",
    "crowd": "crowd.c",
    "hangs": "hangs.c",
}
pytestmark = pytest.mark.unsanitized
OWNER = ["/usr/bin/setpriv", *as_user(USER)[1:]]  # busybox has a lesser one of that name


@pytest.fixture(scope="module")
def root(build, public_dir):
    lay_out(public_dir / "arm64", {
        name: build(*recipe.split(), *musl_flags("static" in name) if "musl" in name else (),
                    compiler=GCC) for name, recipe in PROGRAMS.items()})
    return public_dir / "arm64"


@pytest.fixture(scope="module", params=[
    "linux-image-cloud-arm64", pytest.param("linux-image-6.12-arm64-16k", marks=pytest.mark.long)])
def machine(root, request):
    with Machine(root, request.param) as machine:
        yield machine


@pytest.fixture
def launch(machine):
    started = []

    def launch(*command, **options):
        pid, output = machine.start(*command, **options)
        started.append(pid)
        return pid, output

    yield launch
    for pid in started:
        machine.shell(f"kill -9 {pid}; wait {pid}", status=None)


@pytest.fixture
def launch_chains(machine, launch):
    def launch_chains(program, roles, prefix=()):
        pid, output = launch(*prefix, program, *roles, lines=len(roles) + 1)
        if set(roles) & set(RUNNING):
            machine.run("sleep", 0.2)
        else:
            machine.wait_parked(pid)
        return pid, parse_chains(output.splitlines())
    return launch_chains


@pytest.mark.parametrize("program", [name for name in PROGRAMS if "chains" in PROGRAMS[name]])
def test_parked_threads_are_not_woken(machine, launch_chains, program):
    pid, chains = launch_chains(program, PARKED)
    before = machine.times_scheduled(pid)
    process = machine.process("--stop=never", pid)
    assert machine.times_scheduled(pid) == before
    assert process["arch"] == "arm64"
    assert_chains(process, chains)
    assert not any(frame["method"] == "frame_pointer"
                   for stack in process["stacks"] for frame in stack["frames"])
    assert [thread_named(process, name)["syscall"] for name in ("futex", "epoll", "read")] == \
        ["futex", "epoll_pwait", "read"]


def test_names_and_lines(machine, launch_chains):
    thread = thread_named(machine.process(launch_chains("signed", ["handler"])[0]), "handler")
    assert has_chain(thread, "stay", "descend", "descend", "on_signal")
    assert has_chain(thread, "raise", "run")
    assert thread["frames"][functions(thread).index("stay")]["file"].endswith("chains.c")


def test_return_addresses_are_really_signed(machine, launch_chains):
    pid, _ = launch_chains("signed", [])
    [found] = parse_eu_stack(machine.run("eu-stack", "-q", "-p", pid, status=None).stdout).values()
    assert any(address >> 48 for address in found)


@pytest.mark.parametrize("how, prefix", [("perf", []), ("ptrace", OWNER)])
@pytest.mark.parametrize("program", ["signed", "musl"])
def test_running_threads(machine, launch_chains, program, how, prefix):
    pid, chains = launch_chains(program, RUNNING, prefix)
    for _ in range(3):
        process = machine.process("--no-source", pid, prefix=prefix)
        assert_chains(process, chains)
        spinning = thread_named(process, "spinning")
        assert functions(spinning)[:2] == ["leaf", "stay"]
        assert spinning["stopped"] == (how == "ptrace")


def test_a_parked_leaf_needs_its_link_register(machine, launch_chains):
    pid, chains = launch_chains("plain", ["raw_futex"], OWNER)
    short = thread_named(machine.process("--stop=never", pid, prefix=OWNER), "raw_futex")
    assert short["end"] == "needs_registers" and len(frame_addresses(short)) == 1
    for options, prefix, read_by in ([], OWNER, "ptrace"), (["--stop=never"], [], "bpf"):
        machine.wait_parked(pid)
        process = machine.process(*options, pid, prefix=prefix)
        assert_chains(process, chains)
        assert thread_named(process, "raw_futex")["read_by"] == read_by


@pytest.mark.parametrize("option", ["--stop=auto", "--stop=always", "--freeze"])
def test_no_wait_fails_with_eintr(machine, launch_chains, option):
    pid, chains = launch_chains("plain", ["epoll", "futex", "raw_futex"], OWNER)
    for _ in range(3):  # the program ends at its first EINTR
        assert_chains(machine.process("--no-source", option, pid, prefix=OWNER), chains)
        machine.wait_parked(pid)
    assert len(machine.times_scheduled(pid)) == 4


def test_a_crowd_equals_eu_stack(machine, launch):
    pid, _ = launch("crowd", 20, 8, "/tmp/gauge")
    ours = []
    for option in "--stop=always", "--engine=libunwind":
        machine.wait_parked(pid)
        ours.append(addresses(machine.process(option, pid)))
    machine.wait_parked(pid)
    theirs = parse_eu_stack(machine.run("eu-stack", "-q", "-p", pid).stdout)
    # A stop moves the pc back onto a call that the kernel will restart, so only callers compare.
    for stacks in ours:
        assert {tid: stack[1:] for tid, stack in stacks.items()} == \
            {tid: stack[1:] for tid, stack in theirs.items()}


def test_the_daemon(machine, launch, launch_chains):
    launch("stackpeekd", "--socket", "/tmp/daemon.sock")
    pid, chains = launch_chains("signed", PARKED + ["raw_futex"])
    for _ in range(2):
        process = machine.process("--socket", "/tmp/daemon.sock", pid)
        assert_chains(process, chains)
        assert not any(thread["stopped"] for thread in threads(process).values())


@pytest.mark.parametrize("option", ["--stop=never", "--stop=always"])
@pytest.mark.parametrize("scene, expected", [
    ("cycle", ["backward", "forward"]), ("rwlock", ["reader", "writer"]),
    ("join", ["joined", "joiner"])])
def test_deadlocks(machine, launch, scene, expected, option):
    pid, _ = launch("hangs", scene)
    machine.wait_parked(pid)
    assert deadlocks(machine.process(option, pid)) == [expected]


def test_kinds_of_waits(machine, launch):
    pid, _ = launch("hangs", "kinds")
    machine.wait_parked(pid)
    found = waits(machine.process(pid))
    assert found["sleeper"] == {"kind": "sleep", "duration_ns": 5000 * 10**9}
    expected = {"parent": "child", "drinker": "read", "poller": "read", "pourer": "write",
                "acceptor": "accept", "condition": "condition", "excluded": "rwlock"}
    assert {name: found[name]["kind"] for name in expected} == expected


def test_a_recording(machine, launch_chains):
    pid, _ = launch_chains("signed", ["spinning"])
    folded = machine.run("stackpeek", "record", "--no-daemon", pid, "--rate=10", "--duration=2s",
                         "--format=folded").stdout
    assert ";descend;stay;leaf " in folded and ";stay;read " in folded


@pytest.fixture
def dump(machine, scratch):
    """Has the kernel write a core, and brings it out of the machine."""
    machine.shell("ulimit -c unlimited; echo /tmp/core >/proc/sys/kernel/core_pattern")

    def dump(pid):
        machine.shell(f"kill -ABRT {pid}; wait {pid}", status=None)
        (scratch / "core").write_bytes(machine.shell("cat /tmp/core*", text=False).stdout)
        return scratch / "core"

    yield dump
    machine.shell("rm -f /tmp/core*")


def test_a_core_is_read_on_x86_64(stackpeek, machine, dump, launch_chains):
    pid, chains = launch_chains("signed", ["handler", "spinning"])
    process = stackpeek.process("--core", dump(pid), "--sysroot", machine.root)
    assert process["arch"] == "arm64"
    assert_chains_in_core(process, chains)
    assert threads(process)[pid]["syscall"] == "read"
    assert any(has_chain(stack, "leaf", "stay") for stack in process["stacks"])
    for module in process["modules"]:
        module["path"] = f"{machine.root}/{module['path']}"
    assert_equal_to_llvm_symbolizer(process)


def test_a_deadlock_in_a_core(stackpeek, machine, dump, launch):
    pid, _ = launch("hangs", "cycle")
    machine.wait_parked(pid)
    [live] = machine.process(pid)["deadlocks"]
    [found] = stackpeek.process("--core", dump(pid), "--sysroot", machine.root)["deadlocks"]
    assert sorted(found["threads"]) == sorted(live["threads"])


def test_a_file_is_symbolized_on_x86_64(stackpeek, root):
    program = root / "usr/bin/signed"
    symbols = {name: address for address, _, name in map(str.split, run(
        "aarch64-linux-gnu-nm", "--defined-only", program).stdout.splitlines())}
    output = stackpeek("symbolize", "--format=json", program, f"0x{symbols['descend']}").stdout
    assert functions(json.loads(output)["addresses"][0]) == ["descend"]


# Scope 3 cannot be undone, so it has a machine of its own.
def test_each_yama_scope(root):
    with Machine(root) as machine:
        pid, output = machine.start(*OWNER, "plain")
        machine.wait_parked(pid)
        for scope in range(4):
            machine.shell(f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope")
            for prefix, is_allowed in (OWNER, scope == 0), ([], scope < 3):
                if is_allowed:
                    assert_chains(machine.process(pid, prefix=prefix),
                                  parse_chains(output.splitlines()))
                else:
                    message = machine.run(*prefix, "stackpeek", pid, status=1).stderr
                    assert f"ptrace_scope is {scope}" in message
