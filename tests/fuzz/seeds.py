"""First inputs for the fuzzers. Each function yields those of the harness that it is named for."""
import os
import random
import socket
import struct
from pathlib import Path

from go_tools import DEBIAN, toolchain
from harness import TARGETS, Daemon, Processes, Stackpeek, run, wait_parked
from windows import Msf, build_roles


def small_library(work, source, *flags):
    run("g++" if source.endswith(".cc") else "gcc", "-O1", "-D_GNU_SOURCE", "-shared", "-fPIC",
        "-Wl,-z,noseparate-code,-z,norelro", *flags, TARGETS / source, "-o",
        work / "library")
    return work / "library"


def section(file, name):
    run("objcopy", f"--dump-section={name}={file}.part", file)
    return Path(f"{file}.part").read_bytes()


def cfi(work, _):
    yield small_library(work, "queue.cc", "-s").read_bytes()
    yield small_library(work, "frame_shapes.c", "-Wl,--no-eh-frame-hdr").read_bytes()
    for compression in "none", "zlib":
        library = small_library(work, "nest.c", "-g1", "-fno-asynchronous-unwind-tables",
                                f"-gz={compression}")
        yield library.read_bytes()
    headless = bytearray(small_library(work, "layers.c", "-s").read_bytes())
    headless[0x28:0x30], headless[0x3c:0x40] = bytes(8), bytes(4)
    yield headless


def expression(*_):
    yield bytes.fromhex("7708 8000 3f1a 3b2a 3324 22")  # the CFA in a PLT entry
    for operation in range(256):
        yield bytes([0x33, 0x77, 0x10, 0x35, operation, 1, 0, 0x96, 0x96])


def dwarf(work, _):
    for flags in ["-gdwarf-3"], ["-gdwarf-4"], ["-gdwarf-5"], ["-gdwarf-5", "-gdwarf64"]:
        yield section(small_library(work, "nest.c", "-ffunction-sections", *flags), ".debug_line")
    run("clang", "-D_GNU_SOURCE", "-gdwarf-5", "-gsplit-dwarf", "-c", TARGETS / "nest.c", cwd=work)
    yield section(work / "nest.o", ".debug_line")
    library = small_library(work, "nest.c", "-gdwarf-5")
    abbreviations = section(library, ".debug_abbrev")
    dies = section(library, ".debug_info")[12:]  # without the unit's header
    yield len(abbreviations).to_bytes(2, "little") + abbreviations + dies
    run("llvm-dwp", "nest.dwo", "-o", "nest.dwp", cwd=work)
    yield section(work / "nest.dwp", ".debug_cu_index")


def go(work, _):
    tools = toolchain(DEBIAN, work)
    (work / "empty.go").write_text("package main\n\nfunc main() {}\n")
    tools("build", "-ldflags=-s -w", "-o", work / "go-program", work / "empty.go")
    tools("build", "-buildmode=archive", "-o", work / "nest.a", ".", cwd=tools.directory / "nest")
    yield (work / "nest.a").read_bytes()
    generator = random.Random(1)
    for changes in 0, 1, 10, 30, 100, 300, 1000:
        yield generator.randbytes(2) + b"".join(
            b"\0" + generator.randbytes(4) for _ in range(changes))


def procfs(*_):
    for name in "maps", "stat", "syscall", "schedstat", "status":
        yield Path("/proc/self", name).read_bytes()[:3000]


def perf_map(*_):
    yield b"7f00a000 1c0 JS:*run a.js:1\n0x7f00a100 0x20 int Hot.f()\r\n7f000000 100000 all\nff 1"


def wire(work, build_dir):
    """Requests, and what a daemon answers to them."""
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    def framed(body):
        return struct.pack(">I", len(body)) + body

    with Processes() as start:
        target = start("sleep", "1000", ready=None)
        wait_parked(target.pid)
        pid = bytes([target.pid >> shift & 127 | 128 * (shift < 21) for shift in (0, 7, 14, 21)])
        request = framed(b"\x08\x01" + field(3, field(1, pid) + field(4, b"/usr")))
        yield request + framed(b"\x08\x02\x10\x05" + field(4, b"\x08\x01"))
        targets = field(1, field(2, b"ab") + field(3, b"12"))
        yield framed(b"\x08\x03\xc2\x02\x0c" + targets + b"\x10d")  # to record
        path = work / f"{os.getpid()}.sock"
        Daemon(Stackpeek(build_dir / "daemon" / "stackpeek"), start, path)
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(20)
            client.connect(str(path))
            client.sendall(request)
            yield client.recv(1 << 16)


def pe(work, _):
    small = "/filealign:64", "/export:start", "/export:with_saves", "/export:Sleep=other.Sleep"
    yield build_roles(work, link=["/debug", *small]).read_bytes()
    yield build_roles(work, link=["/debug:symtab", *small]).read_bytes()
    yield build_roles(work, target="i686-pc-windows-msvc").read_bytes()


def pdb(work, _):
    for flags in ["-O2"], ["-g0", "-ffunction-sections"]:
        path = build_roles(work, *flags).with_suffix(".pdb")
        yield Msf(path).write(path, 512).read_bytes()
