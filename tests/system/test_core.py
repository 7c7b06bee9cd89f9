"""Core files, against the live process and against eu-stack."""
import os
import random
import shutil
import signal

import pytest

import oracles
from cores import compressed, dumping_in, gdb_core, kernel_core
from harness import USER, functions, has_chain, run, thread_ids, threads, wait_parked, wait_until


@pytest.fixture
def crash(build, start, scratch):
    """crash(how, argument...) gives the pid and the core of a program that crashed."""
    def make(how, *arguments, program=None):
        process = start(program or build("crash.c"), *arguments or [0], **dumping_in(scratch))
        wait_parked(process.pid)
        process.stdin.write(how.encode())
        return process.pid, kernel_core(process, scratch, send=None)
    return make


def stacks(process):
    return {tid: (thread["frames"], thread["end"], thread.get("syscall"))
            for tid, thread in threads(process).items()}


def is_whole(process):
    return all(stack["end"] == "complete" for stack in process["stacks"])


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
@pytest.mark.parametrize("flags", [(), ("-static",), ("-fuse-ld=lld", "-fno-omit-frame-pointer")])
def test_a_core_has_the_stacks_of_the_live_process(stackpeek, build, start, scratch, dump, flags):
    target = start(build("crash.c", *flags), 0, **dumping_in(scratch))
    wait_parked(target.pid)
    live = stackpeek.process("--stop=always", target.pid)
    wait_parked(target.pid)
    core = dump(target, scratch)
    for file in core, compressed(core):
        read = stackpeek.process("--core", file)
        assert (read["pid"], read["name"], read["core"]) == (target.pid, "crash", True)
        assert is_whole(read) and stacks(read) == stacks(live) and "notes" not in read
        assert ("crash" in read) == (dump is kernel_core)
    if dump is kernel_core:
        assert oracles.addresses(read) == oracles.eu_stack("--core", core)


def test_a_core_of_redis(stackpeek, start, scratch):
    redis = start("redis-server", "--port", 0, "--unixsocket", "redis.sock",
                  ready="eady to accept", **dumping_in(scratch))
    wait_until(lambda: len(thread_ids(redis.pid)) > 3)
    wait_parked(redis.pid)  # eu-stack adds a frame to a thread that has only just been cloned
    core = kernel_core(redis, scratch, signal.SIGQUIT)
    read = stackpeek.process("--core", core)
    assert is_whole(read) and oracles.addresses(read) == oracles.eu_stack("--core", core)
    assert read["crash"]["sender"] == os.getpid()


def test_the_crashing_thread_comes_first(stackpeek, crash):
    _, core = crash("s")
    read = stackpeek.process("--core", core)
    [first] = read["stacks"][0]["threads"]
    assert read["crash"] == {"tid": first["tid"], "signal": "SIGSEGV", "code": 1, "address": "0x18"}
    assert functions(read["stacks"][0])[:2] == ["store", "fail"]
    assert f"Thread {first['tid']} got SIGSEGV at address 0x18" in stackpeek("--core", core).stdout
    assert list(threads(stackpeek.process("--core", core, "--thread", first["tid"]))) == \
        [first["tid"]]


def test_abort_and_stack_overflow(stackpeek, crash):
    pid, core = crash("a")
    read = stackpeek.process("--core", core)
    assert (read["crash"]["signal"], read["crash"]["sender"]) == ("SIGABRT", pid)
    assert "abort" in functions(read["stacks"][0])
    read = stackpeek.process("--core", crash("o")[1], "--no-source")
    assert is_whole(read) and functions(read["stacks"][0]).count("descend") > 1000


def test_files_from_another_machine(stackpeek, build, crash, scratch):
    program = shutil.copy(build("crash.c"), scratch)
    _, core = crash("s", program=program)
    expected = stackpeek.process("--core", core)
    root = scratch / "root"
    for module in expected["modules"]:
        (root / module["path"][1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(module["path"], root / module["path"][1:])
    os.unlink(program)
    assert f"cannot open {program}" in stackpeek("--core", core).stdout
    for option in ("--exe", build("crash.c")), ("--sysroot", root):
        assert stacks(stackpeek.process("--core", core, *option)) == stacks(expected)


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_another_build_is_refused(stackpeek, build, crash, scratch, flags):
    program = shutil.copy(build("crash.c", *flags), scratch)
    _, core = crash("s", program=program)
    assert is_whole(stackpeek.process("--core", core))
    other = build("crash.c", "-O0", *flags)
    shutil.copy(other, program)
    for named, option in (program, ()), (other, ("--exe", other)):
        read = stackpeek.process("--core", core, *option)
        assert read["notes"][0].startswith(f"refused {named}: ")
        assert functions(read["stacks"][0])[0] is None


def test_a_truncated_core_gives_what_it_holds(stackpeek, crash):
    pid, core = crash("s")
    whole = threads(stackpeek.process("--core", core))
    os.truncate(core, core.stat().st_size * 6 // 10)
    for file in core, compressed(core):
        read = stackpeek.process("--core", file)
        assert "truncated" in read["notes"][0] and threads(read).keys() == whole.keys()
        assert threads(read)[pid]["end"] == "unreadable_stack"
        assert read["stacks"][0]["frames"] == whole[read["crash"]["tid"]]["frames"]


@pytest.mark.parametrize("arguments, pack", [((10240,), None), ((300, "touched"), compressed)])
def test_memory_does_not_follow_the_size(stackpeek, crash, arguments, pack):
    _, core = crash("s", *arguments)
    assert core.stat().st_size > arguments[0] << 20
    file = pack(core) if pack else core
    result = run("time", "-f", "%M", stackpeek.path, "--no-source", "--core", file)
    core.unlink()
    assert "ends early" not in result.stdout and "main" in result.stdout
    assert int(result.stderr) < 40 * 1024


def test_bad_files_are_named(stackpeek, build, crash, scratch):
    _, core = crash("s")
    os.mkfifo(scratch / "fifo")
    for name, content in ("empty", b""), ("text", b"hello"), ("gz", b"\x1f\x8b\x08"), \
            ("short", core.read_bytes()[:500]), ("zst", b"\x28\xb5\x2f\xfd" + b"\xff" * 99):
        (scratch / name).write_bytes(content)
    for path, reason in (
            ("missing", "No such file"), ("fifo", "not a regular file"), ("empty", "empty"),
            ("text", "not a core"), ("gz", "gzip -d"), ("short", "truncated"), ("zst", "inflate"),
            (build("crash.c"), "a program")):
        message = stackpeek("--core", scratch / path, status=1).stderr
        assert f"{scratch / path}: " in message and reason in message
    assert "Permission denied" in stackpeek.as_user(USER)("--core", core, status=1).stderr
    stackpeek("--core", core, os.getpid(), status=2)
    stackpeek("--exe", core, os.getpid(), status=2)


def test_damage_never_kills_the_worker(stackpeek, crash):
    _, core = crash("s")
    assert has_chain(stackpeek.process("--core", core)["stacks"][0], "store", "fail")
    dice = random.Random(6)
    with core.open("r+b", buffering=0) as file:
        head = file.read(16384)
        for _ in range(200):
            damaged = bytearray(head)
            for _ in range(dice.choice([1, 10, 100])):
                damaged[dice.randrange(dice.choice([2000, 6000, 16384]))] = \
                    dice.choice([0, 255, dice.randrange(256)])
            os.pwrite(file.fileno(), damaged, 0)
            result = stackpeek("--core", core, "--no-source", status=None)
            assert result.returncode in (0, 1), result.stderr
            assert "died" not in result.stderr and "timed out" not in result.stderr
