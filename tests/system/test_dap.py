"""stackpeek dap, driven by the protocol's own test client, against gdb."""
import base64
import json
import os
import re
import signal

import pytest

from cores import dumping_in, kernel_core
from go_tools import CACHE, goroutines
from harness import (I386, ROOT, TARGETS, USER, as_user, read_line, thread_state, times_scheduled,
                     wait_parked, wait_until)
from oracles import gdb_frames


class Refusal(Exception):
    pass


class Adapter:
    def __init__(self, client, **initial):
        self.client = client
        self.capabilities = self("initialize", adapterID="stackpeek", **initial)
        self.event("initialized")

    def send(self, command, arguments=None):
        self.client.stdin.write(json.dumps([command, arguments]).encode() + b"\n")
        return json.loads(read_line(self.client))

    def __call__(self, command, /, **arguments):
        response = self.send(command, arguments)
        if not response.get("success"):
            raise Refusal(response["message"])
        return response["body"]

    def event(self, name):
        return self.send("wait", name)["body"]

    def attach(self, **arguments):
        self("attach", **arguments)
        self("configurationDone")
        self.stop = self.event("stopped")
        return self

    def frames(self, thread=None, **page):
        return self("stackTrace", threadId=thread or self.stop["threadId"], **page)["stackFrames"]

    def frame(self, name, thread=None):
        return next(frame for frame in self.frames(thread) if frame["name"].startswith(name))

    def children(self, parent, **page):
        body = self("variables", variablesReference=parent["variablesReference"], **page)
        return {one["name"]: one for one in body["variables"]}

    def scopes(self, frame):
        return {scope["name"]: self.children(scope)
                for scope in self("scopes", frameId=frame["id"])["scopes"]}

    def evaluate(self, frame, expression):
        return self("evaluate", frameId=frame["id"], expression=expression)["result"]


@pytest.fixture
def adapter(start, stackpeek):
    def adapter(*options, user=None, **initial):
        client = start("node", ROOT / "tests/tools/dap_client.js", *as_user(user), stackpeek.path,
                       "dap", *(options or ["--no-daemon"]), ready=None,
                       env={**os.environ, "NODE_PATH": f"{CACHE}/npm/node_modules"})
        return Adapter(client, **initial)
    return adapter


@pytest.fixture
def parked(build, start):
    def parked(*flags, compiler=None, **how):
        process = start(build("locals.c", *flags, compiler=compiler), **how)
        wait_parked(process.pid)
        return process
    return parked


def differences(dap, path, ours, theirs):
    """Where a value is not gdb's."""
    if isinstance(theirs, (dict, list)) and ours["variablesReference"]:
        children = dap.children(ours)
        items = theirs.items() if isinstance(theirs, dict) else \
            ((f"[{index}]", item) for index, item in enumerate(theirs[:50]))
        return [difference for name, item in items
                for difference in differences(dap, f"{path}.{name}", children[name], item)]
    if isinstance(theirs, (dict, list)):
        theirs = "<optimized out>" if "<optimized out>" in str(theirs) else theirs
    if ours["value"] == re.sub(r"<synthetic pointer>", "<optimized out>", str(theirs)):
        return []
    return [(path, ours["value"], theirs)]


def compare(dap, expected, preserved):
    """Gives the differences in the variables of the test's own program."""
    found = []
    assert sorted(expected) == [thread["id"] for thread in dap("threads")["threads"]]
    for tid, their_frames in expected.items():
        frames = dap.frames(tid)
        assert [(int(one["instructionPointerReference"], 16), one["line"]) for one in frames] == \
            [(one["pc"], one["line"]) for one in their_frames]
        for ours, theirs in zip(frames, their_frames):
            scopes = dap.scopes(ours)
            registers = {name: int(one["value"], 16) for name, one in scopes["Registers"].items()
                         if one["value"] != "<unknown>"}
            assert registers.pop("cfa", 0) == theirs["cfa"] or ours is frames[-1]
            assert registers.items() <= theirs["registers"].items()
            assert registers.keys() >= (scopes["Registers"].keys() - {"cfa"}
                                        if ours is frames[0] else set(preserved.split()))
            variables = {**scopes["Arguments"], **scopes["Locals"]}
            if ours.get("source", {}).get("name", "").startswith("locals."):
                assert not variables.keys() ^ theirs["variables"].keys()
                for name, value in theirs["variables"].items():
                    found += differences(dap, f"{ours['name']}:{name}", variables[name], value)
    return found


X86_64 = "rip rsp rbp rbx r12 r13 r14 r15"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -gdwarf-4 -gz"), ("gcc", "-O2 -gsplit-dwarf"),
    ("clang", "-O0"), ("clang", "-O2"), ("gcc", " ".join(I386))])
def test_registers_and_values_equal_gdbs(adapter, parked, compiler, flags):
    pid = parked(*flags.split(), compiler=compiler).pid
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: thread_state(pid) == "T")
    wait_parked(pid)
    dap = adapter().attach(pid=pid)
    preserved = "eip esp ebp ebx esi edi" if "-m32" in flags else X86_64
    found = compare(dap, gdb_frames("-p", pid), preserved)
    # clang places these in registers that the callee overwrites, and gdb prints what is left there.
    clobbered = () if (compiler, flags) != ("clang", "-O2") else \
        ["forgets:lost", "forgets:halves", "scalars:sized"]
    assert not [one for one in found if one[0] not in clobbered], str(found)
    assert thread_state(pid) == "T"


def test_a_core_equals_gdbs(adapter, parked, build, scratch):
    core = kernel_core(parked(**dumping_in(scratch)), scratch)
    dap = adapter().attach(core=str(core))
    assert (dap.stop["reason"], dap.stop["text"]) == ("exception", "SIGABRT")
    assert compare(dap, gdb_frames(build("locals.c"), core), X86_64) == []
    assert dap.evaluate(dap.frame("scalars"), "list" + "->next" * 8 + "->key") == "9"
    with pytest.raises(Refusal, match="cannot continue"):
        dap("continue", threadId=dap.stop["threadId"])


def test_what_is_missing_says_why(adapter, parked):
    process = parked()
    dap = adapter().attach(processId=str(process.pid))
    process.kill()
    forgets, scalars = dap.frame("forgets"), dap.frame("scalars")
    assert dap.evaluate(forgets, "passed") == "1234"
    assert dap.evaluate(forgets, "lost") == "<optimized out>"
    assert dap.scopes(forgets)["Registers"]["rax"]["value"] == "<unknown>"
    assert dap.evaluate(scalars, "heap").endswith(' "on the heap"')
    assert dap.evaluate(scalars, "list->next.next->key") == "3"
    assert dap.evaluate(scalars, "list->next->next->next->key") == "<not captured>"
    assert dap.evaluate(scalars, "mixed.grid[1][2]") == "-6"
    assert dap.evaluate(scalars, "nameless.whole") == "7"
    with pytest.raises(Refusal, match="null"):
        dap.evaluate(scalars, "nothing->key")
    scopes = dap.scopes(scalars)
    assert [scopes["Arguments"][name]["type"] for name in ("big", "list", "colour")] == \
        ["uint64_t", "struct node *", "enum colour"]
    text = scopes["Locals"]["text"]
    assert text["indexedVariables"] == 32
    assert {name: one["value"] for name, one in dap.children(text, start=3, count=2).items()} == \
        {"[3]": "116 't'", "[4]": "104 'h'"}
    for count in 0, 3, 4, 5:
        read = dap("readMemory", memoryReference=text["memoryReference"], offset=7, count=count)
        assert base64.b64decode(read["data"], validate=True) == b"stack"[:count]
    assert dap("readMemory", memoryReference="0x1000", count=8) == \
        {"address": "0x1000", "data": "", "unreadableBytes": 8}


def test_paging_paths_and_modules(adapter, parked, build, daemon):
    pid = parked().pid
    dap = adapter("--socket", daemon.socket, linesStartAt1=False).attach(
        pid=pid, sourceMap={"/": "/nowhere", f"{TARGETS}/": "/my/src", f"{TARGETS}/loc": "/no"})
    assert "allowed uid 0" in daemon.log()
    frames = dap.frames()
    assert [frame for first in range(0, 21, 3)
            for frame in dap.frames(startFrame=first, levels=3)] == frames
    assert dap("stackTrace", threadId=pid, levels=1)["totalFrames"] == len(frames)
    inlined = dap.frame("inlined [inlined]")
    assert inlined["source"] == {"name": "locals.c", "path": "/my/src/locals.c"}
    assert (TARGETS / "locals.c").read_text().splitlines()[inlined["line"]] == "    park(0);"
    modules = {module["id"]: module for module in dap("modules")["modules"]}
    assert modules[inlined["moduleId"]]["path"] == str(build("locals.c"))
    assert "ld-linux-x86-64.so.2" in [module["name"] for module in modules.values()]
    assert dap("modules", startModule=1, moduleCount=1) == \
        {"modules": [[*modules.values()][1]], "totalModules": len(modules)}


def test_pause_takes_a_new_snapshot(adapter, parked):
    process = parked(user=USER)
    dap = adapter(user=USER).attach(pid=process.pid)
    old = dap.frame("park")
    scope = dap("scopes", frameId=old["id"])["scopes"][0]
    for round in range(1, 20):
        process.stdin.write(b"\n")
        read_line(process)
        wait_parked(process.pid)
        assert dap.evaluate(dap.frame("park"), "round") == str(round - 1)
        dap("continue", threadId=process.pid)
        dap("pause", threadId=process.pid)
        assert dap.event("stopped")["allThreadsStopped"]
    with pytest.raises(Refusal, match="current snapshot has no frame"):
        dap.scopes(old)
    with pytest.raises(Refusal, match="current snapshot has no variables"):
        dap.children(scope)
    process.kill()
    process.wait()
    with pytest.raises(Refusal, match="no such process"):
        dap("pause", threadId=process.pid)
    assert dap.evaluate(dap.frame("park"), "round") == "19"


def test_nothing_changes_the_target(adapter, parked):
    process = parked()
    dap = adapter()
    for command, arguments, reason in [
            ("stackTrace", {}, "attach to a process or a core first"),
            ("launch", {"program": "/bin/true"}, "starts no programs"),
            ("attach", {}, 'needs "pid"'), ("attach", {"pid": "12x"}, 'needs "pid"'),
            ("attach", {"pid": 2**22 + 1}, "no such process"),
            ("attach", {"core": "/no/core"}, "No such file"),
            ("attach", {"pid": process.pid, "stop": "x"}, '"stop" must be')]:
        with pytest.raises(Refusal, match=reason):
            dap(command, **arguments)
    dap.attach(pid=process.pid)
    wait_parked(process.pid)
    before = times_scheduled(process.pid)
    for command in "next", "stepIn", "stepOut", "goto", "setVariable", "writeMemory", "terminate":
        with pytest.raises(Refusal, match=f"{command} is refused: .* never changes"):
            dap(command, threadId=process.pid)
    for expression in "round = 1", "exit(1)", "round--", "":
        with pytest.raises(Refusal, match="runs no code"):
            dap.evaluate(dap.frame("park"), expression)
    [point] = dap("setBreakpoints", source={}, breakpoints=[{"line": 1}])["breakpoints"]
    assert not point["verified"] and "never changes" in point["message"]
    dap("disconnect", terminateDebuggee=True)
    assert dap.send("exit") == 0
    assert process.poll() is None and times_scheduled(process.pid) == before


def test_goroutines(adapter, go, start, stackpeek):
    pid = start(go.build("held", "-gcflags=-N -l", link="")).pid
    wait_parked(pid)
    expected = goroutines(stackpeek.process(pid))
    dap = adapter().attach(pid=pid)
    listed = {int(found[1]): thread["id"] for thread in dap("threads")["threads"]
              if (found := re.match(r"goroutine (\d+): ", thread["name"]))}
    assert {number: [frame["line"] for frame in dap.frames(thread)]
            for number, thread in listed.items()} == \
        {number: [frame["line"] for frame in one["frames"]] for number, one in expected.items()}
    [worker] = [frame for thread in listed.values() for frame in dap.frames(thread)
                if frame["name"] == "main.worker"]
    assert [dap.evaluate(worker, name) for name in ("greeting", "number", "doubled")] == \
        ['"hello"', "21", "42"]
    assert dap.evaluate(dap.frame("main.wait", listed[1]), "line") == "{0}"


def framed(*bodies):
    return "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)


def test_malformed_input(stackpeek):
    output = stackpeek("dap", input=framed(
        "{", "[]", '{"type":"request","command":"x\\"","seq":7,"arguments":3}',
        '{"type":"request","command":"threads","seq":8}')).stdout
    responses = [json.loads(body) for body in re.split(r"Content-Length: \d+\s+", output)[1:]]
    assert [(one["request_seq"], one.get("message", "")[:17]) for one in responses] == \
        [(0, "malformed message"), (0, "malformed message"), (7, 'the request "x"" '), (8, "")]
    for text, reason in [("Content-Length: -1\r\n\r\n", "must be a number"),
                         ("A: b\r\n\r\n", "no Content-Length"), ("x" * 9000, "not the Debug"),
                         (framed("{}")[:-1], "in the middle of a message")]:
        assert reason in stackpeek("dap", input=text, status=1).stderr


def test_a_users_daemon_serves_when_roots_refuses(stackpeek, start_daemon, crowd, scratch):
    (scratch / "run/stackpeek").mkdir(parents=True)
    roots = start_daemon(socket=scratch / "run/stackpeek/stackpeek.sock")
    own = start_daemon(socket=scratch / "stackpeek.sock", user=USER)
    client = stackpeek.under("unshare", "-m", "sh", "-c", 'mount --bind "$0" /run && exec "$@"',
                             scratch / "run", "env", f"XDG_RUNTIME_DIR={scratch}").as_user(USER)
    body = json.dumps({"seq": 1, "type": "request", "command": "attach",
                       "arguments": {"pid": crowd(1, user=USER).pid}})
    answer = client("dap", input=framed(body)).stdout
    assert '"success":true' in answer and "refused" in roots.log() and "allowed" in own.log()
