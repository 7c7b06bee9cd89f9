"""A debugger's requests on the daemon's socket, and the gdb command that uses them."""
import contextlib
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from cores import gdb_core
from harness import (OTHER_USER, ROOT, USER, children, physical_frames, read_line, run, threads,
                     wait_parked, wait_until)
from oracles import eu_stack, llvm_symbolizer
from wire import Connection, error_of, framed, messages, request

RAX, RSP, RIP = 0, 7, 16


class Refusal(Exception):
    """Its text is the error's code and message."""


class Debugger(Connection):
    def bodies(self):
        """Those of the next answer, merged and by their names."""
        found = {}
        for response in self.answer():
            if (name := response.WhichOneof("body")) == "error":
                raise Refusal(": ".join(error_of([response])))
            if name:
                body = getattr(response, name)
                found.setdefault(name, type(body)()).MergeFrom(body)
        return found

    def debug(self, **fields):
        self.send(request(debugger=fields))
        return self.bodies()


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda daemon, user=None: stack.enter_context(
            contextlib.closing(Debugger(daemon.socket, user)))


@pytest.fixture
def ask(daemon, connect):
    return connect(daemon).debug


@pytest.fixture
def parked(build, start):
    def parked(program=None, **how):
        process = start(program or build("locals.c"), **how)
        wait_parked(process.pid)
        return process
    return parked


def registers_of(pid):
    sp, pc = (int(word, 16) for word in Path(f"/proc/{pid}/syscall").read_text().split()[-2:])
    return {"known": 1 << RSP | 1 << RIP,
            "values": [{RSP: sp, RIP: pc}.get(i, 0) for i in range(17)]}


def memory_of(pid, address, size):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def locations(answer):
    process = answer["process"]
    return [process.locations[index] for index in process.stacks[0].locations]


def addresses(answer):
    return [location.address for location in locations(answer)]


def names(answer):
    return [answer["process"].strings[frame.function].decode()
            for location in locations(answer) for frame in location.frames]


def end_of(answer):
    return messages().Stack.End.Name(answer["process"].stacks[0].end)


def retain(ask, pid, **how):
    return ask(pid=pid, retain=how)["retained"].snapshot


def all_registers(ask, pid):
    return ask(snapshot=retain(ask, pid),
               list_frames={"tid": pid})["frame_states"].states[0].registers


def test_unwinding_a_pid(ask, parked):
    pid = parked().pid
    expected = eu_stack("-p", pid)[pid]
    wait_parked(pid)
    registers = all_registers(ask, pid)
    answer = ask(pid=pid, unwind={"registers": registers, "with_states": True})
    assert (addresses(answer), end_of(answer)) == (expected, "COMPLETE")
    assert names(answer)[-8:-3] == ["park", "inlined", "forgets", "scalars", "main"]
    states = answer["frame_states"].states
    assert [state.registers.values[RIP] for state in states] == expected
    assert [state.cfa for state in states] == \
        [one.registers.values[RSP] for one in states[1:]] + [0]
    assert [bool(state.registers.known >> RAX & 1) for state in states[:2]] == [True, False]
    answer = ask(pid=pid, naming="NONE", unwind={"registers": registers, "max_frames": 2})
    assert (addresses(answer), end_of(answer), names(answer)) == (expected[:2], "FRAME_LIMIT", [])


def test_unwinding_notices_another_program_at_the_same_addresses(ask, build, start):
    first, second = (build("successor.c", "-no-pie", f"-DSTAGE={name}") for name in ("one", "two"))
    process = start("setarch", "-R", first, second)
    for name in "one", "two":
        wait_parked(process.pid)
        assert name in names(ask(pid=process.pid, unwind={"registers": registers_of(process.pid)}))
        process.stdin.write(b"\n")
        read_line(process)


def test_unwinding_a_stack_from_another_host(ask, parked, build, scratch):
    program = Path(shutil.copy(build("locals.c"), scratch))
    process = parked(program)
    registers = all_registers(ask, process.pid)
    sp = registers.values[RSP]
    stack = {"address": sp, "data": memory_of(process.pid, sp, 16384)}
    expected = ask(pid=process.pid, unwind={"registers": registers})
    listed = ask(pid=process.pid, list_modules={})["process"]
    whole = [{"path": listed.strings[module.path], "build_id": listed.strings[module.build_id],
              "start": module.start} for module in listed.modules]
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    mapped = [{"start": int(start, 16), "end": int(end, 16), "offset": int(offset, 16),
               "path": path.encode()} for start, end, offset, path in re.findall(
                   r"(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)", maps)]
    assert {entry["path"] for entry in whole} == {b"[vdso]", *(entry["path"] for entry in mapped)}
    process.kill()
    sysroot = scratch / "root"
    for entry in mapped:
        copy = sysroot / entry["path"].decode()[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(entry["path"].decode(), copy)
    program.unlink()

    def unwind(entries, root=bytes(sysroot), memory=stack):
        return ask(module_list={"arch": "x86_64", "entries": entries, "sysroot": root},
                   unwind={"registers": registers, "memory": [memory]})

    def notes(answer):
        return b" ".join(answer["process"].strings[note] for note in answer["process"].notes)

    for entries in whole, mapped:
        answer = unwind(entries)
        assert (addresses(answer), names(answer)) == (addresses(expected), names(expected))
        assert end_of(answer) == "COMPLETE"
    assert end_of(unwind(whole, memory={**stack, "data": stack["data"][:64]})) == "UNREADABLE_STACK"
    missing = unwind(whole, root=b"")
    assert end_of(missing) != "COMPLETE" and b"locals: the file is missing" in notes(missing)
    other = unwind([{**whole[0], "build_id": b"abcd"}, *whole[1:]])
    assert "park" not in names(other) and b"not the listed build" in notes(other)


def test_symbolizing(ask, parked, build):
    process = parked()
    snapshot = retain(ask, process.pid)
    ours = [one for one in locations(ask(snapshot=snapshot, list_frames={"tid": process.pid}))][1:5]
    asked = [one.address - 1 for one in ours] + [0, ours[0].address | 1 << 63]
    expected = llvm_symbolizer(build("locals.c"), [one.offset - 1 for one in ours]) + [[], []]

    def check(**subject):
        answer = ask(**subject, symbolize={"addresses": asked})
        text = [one.decode() for one in answer["process"].strings]
        assert addresses(answer) == asked
        assert [[(text[frame.function], text[frame.file], frame.line) for frame in one.frames]
                for one in locations(answer)] == expected

    check(pid=process.pid)
    process.kill()
    process.wait()
    check(snapshot=snapshot)
    with pytest.raises(Refusal, match="NO_PROCESS"):
        check(pid=process.pid)


def test_a_snapshot_outlives_its_process(ask, crowd, daemon):
    pid = crowd(50).pid
    expected = {tid: [int(frame["address"], 16) for frame in physical_frames(thread)]
                for tid, thread in threads(daemon.client.process(pid)).items()}
    snapshot = retain(ask, pid)
    tid = max(expected.keys() - {pid})
    states = ask(snapshot=snapshot, list_frames={"tid": tid})["frame_states"].states
    sp = states[0].registers.values[RSP]
    stack, code = memory_of(pid, sp, 512), memory_of(pid, expected[tid][1], 64)
    os.kill(pid, signal.SIGKILL)

    pages = [ask(snapshot=snapshot, list_threads={"first": first, "count": 7})["thread_list"]
             for first in range(0, 70, 7)]
    assert {page.total for page in pages} == {len(expected)}
    assert sorted((one.tid, one.frame_count) for page in pages for one in page.entries) == \
        sorted((tid, len(frames)) for tid, frames in expected.items())
    pages = [ask(snapshot=snapshot, list_frames={"tid": tid, "page": {"first": first, "count": 10}})
             for first in range(0, 100, 10)]
    assert sum(map(addresses, pages), []) == expected[tid]
    assert [state.registers.values[RIP] for state in pages[1]["frame_states"].states] == \
        expected[tid][10:20]
    for address, size, data in (sp, 512, stack), (expected[tid][1], 64, code), (4096, 8, b""):
        read = {"address": address, "size": size}
        assert ask(snapshot=snapshot, read_memory=read)["memory"].data == data
    with pytest.raises(Refusal, match="BAD_REQUEST: the snapshot has no thread 1$"):
        ask(snapshot=snapshot, list_frames={"tid": 1})


def test_a_snapshot_stays_as_it_was(ask, parked):
    process = parked()
    before = retain(ask, process.pid, stop="STOP_FREEZE")
    process.stdin.write(b"deeper")
    read_line(process)
    wait_parked(process.pid)
    after = retain(ask, process.pid)

    def lines(snapshot):
        frames = locations(ask(snapshot=snapshot, list_frames={"tid": process.pid}))
        return [variable.value for index in range(len(frames)) for variable in ask(
            snapshot=snapshot, list_variables={"tid": process.pid, "location": index})
            ["variables"].variables if variable.name == "line"]

    assert (lines(before), lines(after)) == (['""'], ['""', '"deeper"'])


def test_how_a_snapshot_ends(daemon, connect, parked):
    pid, connection = parked().pid, connect(daemon)
    ask = connection.debug
    brief, released, kept = retain(ask, pid, lifetime_ms=50), retain(ask, pid), retain(ask, pid)
    assert ask(snapshot=released, release={}) == {}
    time.sleep(0.1)
    for snapshot, reason in (brief, "has expired"), (released, "was released"):
        with pytest.raises(Refusal, match=f"BAD_REQUEST: snapshot {snapshot:#x} {reason}"):
            ask(snapshot=snapshot, list_threads={})
    for _ in range(15):
        retain(ask, pid)
    with pytest.raises(Refusal, match="LIMIT: too many snapshots"):
        retain(ask, pid)
    assert ask(snapshot=kept, list_threads={})["thread_list"].total == 2

    [worker] = [child for child in children(daemon.pid)
                if "work" in Path(f"/proc/{child}/comm").read_text()]
    assert "Seccomp:\t2" in Path(f"/proc/{worker}/status").read_text()
    os.kill(worker, signal.SIGKILL)
    for _ in range(2):
        with pytest.raises(Refusal, match="worker"):
            ask(snapshot=kept, list_threads={})
    retain(ask, pid)
    connection.close()
    wait_until(lambda: not children(daemon.pid))


def test_grants(start_daemon, connect, parked, scratch):
    pid, config = parked().pid, scratch / "stackpeekd.conf"

    def grant(name, user, allow):
        return f"[grant {name}]\nuser = {user}\ntarget_user = 0\nallow = {allow}\n"

    config.write_text(grant("a", USER, "stacks") + grant("b", OTHER_USER, "addresses, registers"))
    daemon = start_daemon("--config", config)
    root, plain, wider = (connect(daemon, user).debug for user in (None, USER, OTHER_USER))
    roots = retain(root, pid)
    for action in "retain", "unwind", "symbolize", "list_modules":
        with pytest.raises(Refusal, match='PERMISSION: .*needs "allow = addresses"'):
            plain(pid=pid, **{action: {}})
    for ask in plain, wider:
        with pytest.raises(Refusal, match="belongs to the connection that took it"):
            ask(snapshot=roots, list_threads={})
        for names_a_file in (
                {"core": {"path": bytes(config)}, "retain": {}},
                {"module_list": {"arch": "x86_64"}, "list_modules": {}},
                {"pid": pid, "debug_dirs": [bytes(scratch)], "symbolize": {}}):
            with pytest.raises(Refusal, match="PERMISSION: .*does not let you name files"):
                ask(**names_a_file)

    own = retain(wider, pid)
    assert wider(snapshot=own, list_frames={"tid": pid})["frame_states"].states
    for asked in ({"snapshot": own, "read_memory": {}}, {"snapshot": own, "list_variables": {}},
                  {"pid": pid, "unwind": {"registers": registers_of(pid)}}):
        with pytest.raises(Refusal, match='PERMISSION: .*needs "allow = memory"'):
            wider(**asked)
    config.write_text(grant("b", OTHER_USER, "stacks"))
    os.kill(daemon.pid, signal.SIGHUP)
    wait_until(lambda: "reload" in daemon.log())
    with pytest.raises(Refusal, match="PERMISSION"):
        wider(snapshot=own, list_frames={"tid": pid})


def test_a_core(ask, parked, scratch):
    process = parked()
    expected = ask(snapshot=retain(ask, process.pid), list_frames={"tid": process.pid})
    core = gdb_core(process, scratch)
    snapshot = ask(core={"path": bytes(core)}, retain={})["retained"].snapshot
    assert names(ask(snapshot=snapshot, list_frames={"tid": process.pid})) == names(expected)
    for path, reason in [(scratch / "none", "No such file"), (scratch, "not a regular"),
                         (__file__, "core|ELF")]:
        with pytest.raises(Refusal, match=f"{path}: .*({reason})"):
            ask(core={"path": os.fsencode(path)}, retain={})


def test_bad_requests_cost_nothing_else(daemon, connect, parked):
    pid, connection = parked().pid, connect(daemon)
    ask = connection.debug
    snapshot = retain(ask, pid)
    x86, copy = {"arch": "x86_64"}, {"memory": [{}]}
    for asked, reason in [
            ({}, "no action"),
            ({"retain": {}}, "retain takes a pid or a core"),
            ({"pid": -1, "retain": {}}, "not a process id"),
            ({"pid": 2**22 + 1, "unwind": {}}, "no such process"),
            ({"pid": pid, "unwind": {}}, r"needs the registers rip \(number 16\) and rsp"),
            ({"pid": pid, "unwind": {"memory": [{}] * 65}}, "too many ranges"),
            ({"pid": pid, "retain": {"stop": 9}}, "stop policy"),
            ({"module_list": x86, "unwind": {}}, "needs a copy of the stack"),
            ({"module_list": {"arch": "vax"}, "unwind": copy}, "not a supported architecture"),
            ({"module_list": {**x86, "entries": [{"start": 9, "end": 8}]}, "unwind": copy},
             "ends before"),
            ({"core": {"path": b"core"}, "retain": {}}, "absolute"),
            ({"snapshot": 0, "release": {}}, "has no snapshot"),
            ({"snapshot": snapshot, "read_memory": {"size": 2**31}}, "too much memory"),
            ({"snapshot": snapshot, "list_variables": {"tid": pid, "frame": 9}}, "no such frame"),
            ({"snapshot": snapshot, "list_variables": {"tid": pid, "path": [99]}}, "no variable")]:
        with pytest.raises(Refusal, match=reason):
            ask(**asked)
    connection.send(framed(b"\x52\x05\x08"))
    with pytest.raises(Refusal, match="malformed request"):
        connection.bodies()
    junk = {"known": 2**64 - 1, "values": [2**64 - 1] * 99}
    assert end_of(ask(pid=pid, unwind={"registers": junk})) != "COMPLETE"
    assert ask(snapshot=snapshot, list_threads={})["thread_list"].total == 2


def test_pipelining_and_cancelling(daemon, connect, parked):
    pid, connection = parked().pid, connect(daemon)
    unwind = {"pid": pid, "unwind": {"registers": registers_of(pid)}}
    connection.send(request(1, debugger={"pid": pid, "retain": {}}) + request(2, cancel={"id": 1}) +
                    b"".join(request(number, debugger=unwind) for number in range(3, 200)))
    connection.socket.shutdown(1)
    with pytest.raises(Refusal, match="CANCELLED"):
        connection.bodies()
    assert connection.bodies() == {}
    assert all("park" in names(connection.bodies()) for _ in range(3, 200))


def test_gdb_gets_inlined_go_frames_that_it_cannot_find(go, start, daemon, installed):
    program = go.build("held")
    pid = start(program).pid
    wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("0 0x0 "))
    result = run("gdb", "-nx", "-batch", "-p", pid, "-ex", "bt", "-ex", "echo OURS\\n",
                 "-x", installed / "share/stackpeek/stackpeek-gdb.py",
                 "-ex", f"stackpeek-bt {daemon.socket}.none",
                 *["-ex", f"stackpeek-bt {daemon.socket}"] * 2)
    theirs, ours = result.stdout.split("OURS")
    assert "#0" in theirs and "main." not in theirs
    assert "no answer from stackpeekd" in result.stderr and "ends early" not in ours
    source = (ROOT / "tests/targets/go/held/main.go").read_text().splitlines()
    frames = [(function, source[int(line) - 1].strip())
              for function, line in re.findall(r" in (main\..*) at .*main.go:(\d+)", ours)]
    assert frames == 2 * [("main.wait", "syscall.Read(0, line[:])"),
                          ("main.inner [inlined]", "func inner() { wait() }"),
                          ("main.outer [inlined]", "func outer() { inner() }"),
                          ("main.main", "outer()")]
