"""A gdb command that gets the selected thread's backtrace from stackpeekd.

    (gdb) source stackpeek-gdb.py
    (gdb) stackpeek-bt [SOCKET]

gdb goes on holding the process: it sends the registers, and the daemon attaches to nothing. The
few messages of stackpeek.proto that this takes are coded by hand, so it needs nothing but gdb.
"""
import os
import socket
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore

# In DWARF's order.
REGISTERS = {
    "i386:x86-64": "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split(),
    "i386": "eax ecx edx ebx esp ebp esi edi eip".split(),
    "aarch64": [*(f"x{number}" for number in range(31)), "sp", "pc"],
}
Message = defaultdict[int, list[Any]]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def varints(data: Iterator[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield number
            number = shift = 0


def parse(data: bytes) -> Message:
    """Each field's values by its number. Those that are not numbers stay bytes."""
    message: Message = defaultdict(list)
    stream = iter(data)
    numbers = varints(stream)
    for key in numbers:
        if key & 7 == 0:
            message[key >> 3].append(next(numbers))
        else:
            size = {1: 8, 5: 4}.get(key & 7) or next(numbers)
            message[key >> 3].append(bytes(next(stream) for _ in range(size)))
    return message


def number_in(message: Message, number: int) -> int:
    return int(message[number][0]) if message[number] else 0


def unwind_request(pid: int, frame: Any) -> bytes:
    names = REGISTERS.get(frame.architecture().name())
    if not names:
        raise gdb.GdbError(f"stackpeek does not know {frame.architecture().name()}")
    values = [frame.read_register(name) for name in names]
    packed = b"".join(struct.pack("<Q", int(value) % 256**value.type.sizeof) for value in values)
    registers = field(1, 2**len(names) - 1) + field(2, packed)
    return field(10, field(1, pid) + field(7, field(1, registers)))


def describe(process: Message) -> Iterator[str]:
    strings = [repr(text.decode(errors="replace"))[1:-1] for text in process[6]]
    modules = ["", *(os.path.basename(strings[number_in(parse(one), 1)]) for one in process[7])]
    stack = parse(process[9][0])
    for depth, index in enumerate(varints(iter(b"".join(stack[1])))):
        location = parse(process[8][index])
        module = modules[number_in(location, 2)]
        frames = [parse(frame) for frame in location[6] or [b""]]
        for frame in frames:
            function, file, line = (number_in(frame, number) for number in (1, 2, 3))
            place = f" at {strings[file]}:{line}" if file else f" ({module})"
            yield (f"#{depth:<3} {number_in(location, 1):#018x} in {strings[function] or '??'}"
                   f"{'' if frame is frames[-1] else ' [inlined]'}{place}")
    if number_in(stack, 2):
        yield f"The stack ends early: see End {number_in(stack, 2)} in stackpeek.proto."


def default_socket() -> str:
    own = os.environ.get("XDG_RUNTIME_DIR", "") + "/stackpeek.sock"
    return os.environ.get("STACKPEEK_SOCKET") or (
        own if os.path.exists(own) else "/run/stackpeek/stackpeek.sock")


class Backtrace(gdb.Command):  # type: ignore
    """Print the selected thread's backtrace as stackpeekd finds it: stackpeek-bt [SOCKET]"""

    def __init__(self) -> None:
        super().__init__("stackpeek-bt", gdb.COMMAND_STACK, gdb.COMPLETE_FILENAME)
        # The daemon keeps what it has learned for as long as a connection lasts.
        self.connections: dict[str, socket.socket] = {}

    def ask(self, path: str, request: bytes) -> Message:
        connection = self.connections.pop(path, None)
        if not connection:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(path)
        connection.sendall(struct.pack(">I", len(request)) + request)
        response, parts = parse(b""), b""
        while not response[2]:
            [size] = struct.unpack(">I", connection.recv(4, socket.MSG_WAITALL))
            response = parse(connection.recv(size, socket.MSG_WAITALL))
            for error in response[4]:
                raise gdb.GdbError("stackpeekd: " + parse(error)[3][0].decode())
            parts += b"".join(response[3])
        self.connections[path] = connection
        return parse(parts)

    def invoke(self, argument: str, from_tty: bool) -> None:
        inferior, path = gdb.selected_inferior(), argument.strip() or default_socket()
        if not inferior.connection or inferior.connection.type != "native":
            raise gdb.GdbError("stackpeek-bt needs a live process on this machine")
        try:
            process = self.ask(path, unwind_request(inferior.pid, gdb.newest_frame()))
        except (OSError, struct.error) as error:
            raise gdb.GdbError(f"no answer from stackpeekd at {path}: {error}")
        for line in describe(process):
            print(line)


Backtrace()
