"""Windows programs: built here by clang and lld, or by MSVC for a package on npm."""
import re
import struct
import tempfile
from pathlib import Path

from harness import ROOT, TARGETS, run

SOURCES = TARGETS / "windows"
LINES = {found[1]: (source, number) for source in SOURCES.iterdir()
         for number, line in enumerate(source.read_text().splitlines(), 1)
         if (found := re.search(r"// line of (\S+)", line))}
WINE_DLLS = Path("/usr/lib/x86_64-linux-gnu/wine/x86_64-windows")


def import_libraries(directory):
    names = re.findall(r"^\w[\w ]* (\w+)\(", (SOURCES / "system.h").read_text(), re.MULTILINE)
    windowing = {"RegisterClassA", "CreateWindowExA"}
    for dll, exports in ("user32", windowing), ("kernel32", {*names} - windowing):
        (directory / f"{dll}.def").write_text(f"LIBRARY {dll}.dll\nEXPORTS\n" + "\n".join(exports))
        run("llvm-dlltool", "-m", "i386:x86-64", "-d", f"{dll}.def", "-l", f"{dll}.lib",
            cwd=directory)
        yield f"{dll}.lib"


def build_roles(parent, *flags, link=("/debug",), target="x86_64-pc-windows-msvc"):
    """Gives roles.exe. Its PDB, if it has one, is beside it."""
    directory = Path(tempfile.mkdtemp(dir=parent))
    directory.chmod(0o755)
    debug = ["-gdwarf-4"] if "/debug:dwarf" in link else ["-g", "-gcodeview"]
    run("clang", f"--target={target}", "-O2", *debug, *flags, "-fno-exceptions",
        "-funwind-tables", "-c", SOURCES / "roles.cc", SOURCES / "library.cc", cwd=directory)
    if target.startswith("x86_64"):
        run("clang", f"--target={target}", "-c", SOURCES / "codes.s", cwd=directory)
        rest = ["codes.o", *import_libraries(directory)]
    else:
        rest = ["/force:unresolved", "/safeseh:no"] if "i686" in target else ["/force:unresolved"]
    run("lld-link", "/entry:start", "/subsystem:console", "/nodefaultlib", "/out:roles.exe",
        r"/pdbaltpath:C:\build\roles.pdb", "roles.o", "library.o", *rest, *link, cwd=directory)
    return directory / "roles.exe"


def msvc_files():
    return Path(run(ROOT / "scripts" / "fetch-msvc-files").stdout.strip())


def code_of(program):
    """The preferred base of a PE file, and the relative addresses of its .text."""
    listing = run("llvm-readobj", "--file-headers", "--sections", program).stdout
    base, size, start = (int(re.search(rf"{key}: (\w+)", listing)[1], 16)
                         for key in ("ImageBase", "VirtualSize", "VirtualAddress"))
    return base, range(start, start + size)


class Msf:
    """A PDB's streams, to be changed and written out again."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        self.magic = data[:32]
        size, _, _, directory_size, _, map_block = struct.unpack_from("<6I", data, 32)

        def gather(numbers, length):
            return bytearray(b"".join(data[block * size:][:size] for block in
                                      [next(numbers) for _ in range(-(-length // size))])[:length])

        def words(raw):
            return (word for word, in struct.iter_unpack("<I", raw))

        directory = words(gather(words(data[map_block * size:][:size]), directory_size))
        sizes = [next(directory) for _ in range(next(directory))]
        self.streams = [gather(directory, length % 0xffffffff) for length in sizes]

    def write(self, path, size=4096):
        """Each stream's blocks go in backwards, so that none follows the one before it."""
        blocks = [b""] * 3

        def scatter(stream):
            pieces = [stream[at:at + size] for at in range(0, len(stream), size)]
            blocks.extend(reversed(pieces))
            return b"".join(struct.pack("<I", len(blocks) - 1 - i) for i in range(len(pieces)))

        directory = struct.pack(f"<{len(self.streams) + 1}I", len(self.streams),
                                *map(len, self.streams)) + b"".join(map(scatter, self.streams))
        map_blocks = scatter(scatter(directory))
        blocks[0] = self.magic + struct.pack("<5I", size, 1, len(blocks), len(directory), 0) + \
            map_blocks
        Path(path).write_bytes(b"".join(block.ljust(size, b"\0") for block in blocks))
        return path
