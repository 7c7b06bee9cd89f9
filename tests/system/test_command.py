"""The command: its options, its text, its errors and its installation."""
import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from harness import (OTHER_USER, ROOT, USER, functions, thread_named, thread_state, threads,
                     wait_parked, wait_until)
from oracles import llvm_symbolizer


@pytest.fixture
def layers(build, start):
    pid = start(build("layers.c"), user=USER).pid
    wait_parked(pid)
    return pid


def test_text_groups_folds_and_marks(either_way, build, start):
    pid = start(build("../../examples/busy-service.c")).pid
    wait_parked(pid, running=1)
    heading, *stacks = either_way.snap(pid).stdout.split("\n\n")
    assert heading.startswith(f"Process {pid} (busy-service): 10 threads, 1 running, 9 sleeping")
    running, crowded = [stack for stack in stacks if re.match(r"\d+ threads?, ", stack)][:2]
    assert running.startswith("1 thread, running: compressor")
    assert crowded.startswith("7 threads, sleeping in futex: worker x7")
    assert re.search(r"#1 +read_reply \[inlined\] at busy-service.c:\d+\n +refresh_cache",
                     "".join(stacks))


def test_colour_only_on_a_terminal(stackpeek, layers):
    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        subprocess.run([stackpeek.path, "--no-daemon", "--thread=signal", str(layers)],
                       stdout=theirs, env={"TERM": "xterm", **variables}, check=True)
        with open(ours, "rb", buffering=0) as screen, open(theirs):
            return screen.read(4096)

    assert b"\033[" in on_terminal() and b"\033[" in on_terminal(NO_COLOR="")
    assert b"\033" not in on_terminal(NO_COLOR="1") and "\033" not in stackpeek.snap(layers).stdout


def test_threads_by_name_and_id(either_way, layers):
    tid = thread_named(either_way.process(layers), "callback")["tid"]
    chosen = threads(either_way.process("--thread=signal", f"--thread={tid}", layers))
    assert sorted(thread["name"] for thread in chosen.values()) == ["callback", "signal"]
    assert either_way.process(tid)["pid"] == layers
    assert "no thread with" in either_way.snap("--thread=none", layers, status=1).stderr


def test_by_name(either_way, build, start, scratch):
    program = shutil.copy(build("layers.c"), scratch / f"{scratch.name}-with-a-long-name")
    pids = [start(program).pid for _ in range(3)]
    for name in program.name, program.name[:15]:
        assert [process["pid"] for process in either_way.json("--name", name)["processes"]] == \
            sorted(pids)
    assert "no process is named" in either_way.snap("--name", scratch.name, status=1).stderr


def test_one_missing_process_costs_only_itself(either_way, layers):
    answer = either_way.json(2147483647, layers, status=1)
    assert [process["pid"] for process in answer["processes"]] == [layers]
    assert answer["errors"] == [{"pid": 2147483647, "message": "no such process"}]


def test_a_zombie(either_way, start):
    pid = start("true", ready=None).pid
    wait_until(lambda: thread_state(pid) == "Z")
    assert "zombie" in either_way.snap(pid, status=1).stderr


def test_refusals_name_the_rule(stackpeek, layers, start, denying):
    def refusal(client, pid):
        return client.snap(pid, status=1).stderr

    assert f"belongs to uid {USER} and you are uid {OTHER_USER}; run" in \
        refusal(stackpeek.as_user(OTHER_USER), layers)
    shy = start("/usr/bin/python3", "-uc",
                "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready'); input()", user=USER)
    assert "not dumpable" in refusal(stackpeek.as_user(USER), shy.pid)
    assert "seccomp" in refusal(stackpeek.under(*denying("ptrace", "process_vm_readv")), layers)


@pytest.mark.parametrize("arguments, words", [
    ([], "name a process"), (["nginx"], "use --name"), (["0"], "neither a process id"),
    (["--stop=maybe", "1"], "auto, never or always"), (["--bogus"], "--bogus"),
    (["--timeout=soon", "1"], "a duration"), (["--timeout=2h", "1"], "one hour"),
    (["--freeze", "--stop=never", "1"], "forbids"), (["--debug-dir=/none", "1"], "/none"),
    (["--socket=x", "--no-daemon", "1"], "forbids"), (["symbolize"], "needs a file"),
    (["1", "--format"], "needs a value"), (["-p", "1"], "process id alone"),
    (["--pid=1"], "process id alone"), (["1", "--duration", "1s"], "stackpeek record"),
    (["--core", "core", "/bin/sh"], "--core CORE --exe EXE"),
    (["/bin/sh", "/dev/null"], "--core CORE --exe EXE"),
    (["record", "sleep", "1"], "record -- sleep 1"), (["show"], "needs a file")])
def test_wrong_usage(stackpeek, arguments, words):
    result = stackpeek(*arguments, status=2)
    assert words in result.stderr and not result.stdout


def test_help_as_a_command(stackpeek):
    assert stackpeek("help").stdout == stackpeek("--help").stdout


@pytest.mark.unsanitized
def test_without_proc(stackpeek):
    blind = stackpeek.under("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"',
                            "-")
    assert "/proc is not mounted" in blind.snap("--name=absent", status=1).stderr
    assert "fix: mount -t proc" in blind("doctor", "--no-daemon", status=1).stdout


def test_output_files(stackpeek, layers, scratch):
    path = scratch / "stacks.json"
    assert not stackpeek.snap("-o", path, layers).stdout
    assert json.loads(path.read_text())["processes"][0]["pid"] == layers
    assert os.listdir(scratch) == [path.name]
    assert "No space" in stackpeek.snap("-o", "/dev/full", layers, status=1).stderr


def test_symbolize(stackpeek, build, layers):
    thread = thread_named(stackpeek.process(layers), "recursion")
    offset = int(thread["frames"][functions(thread).index("innermost")]["offset"], 16) - 1
    program = build("layers.c")
    [expected] = llvm_symbolizer(program, [offset])
    for addresses, typed in ([hex(offset)], None), ([], f"\ufeff\r\n  {offset:X} \r\n"):
        [answer] = json.loads(stackpeek("symbolize", "--format=json", program, *addresses,
                                        input=typed).stdout)["addresses"]
        assert [(frame["function"], frame["file"], frame["line"])
                for frame in answer["frames"]] == expected
    assert "ELF" in stackpeek("symbolize", ROOT / "README.md", "1", status=1).stderr
