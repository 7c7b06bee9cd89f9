"""Every way to store debug information, against the source and llvm-symbolizer."""
import os
import re
import shutil
import time

import pytest

from harness import TARGETS, functions, has_chain, run, wait_until
from nest import (NEST, assert_names_only, assert_source, by_build_id, look, place,
                  split_debug_file)
from oracles import llvm_symbolizer, symbolized

COMPILERS = ["gcc", "clang"]
VERSIONS = ["-gdwarf-4", "-gdwarf-5"]


def code_addresses(program, most=4000):
    """Bytes of functions, evenly spread."""
    every = sorted({address for line in run("nm", "-S", program).stdout.splitlines()
                    if len(words := line.split()) == 4 and words[2] in "tTwW"
                    for address in range(int(words[0], 16), int(words[0], 16) + int(words[1], 16))})
    return every[::len(every) // most + 1]


def places(frames):
    return [(os.path.normpath(file), line) if line else None for _, file, line in frames]


def assert_agrees(stackpeek, program, reference=None):
    """`reference` is the same code with its debug information in one piece."""
    offsets = code_addresses(program)
    ours = symbolized(stackpeek, program, offsets)
    assert max(map(len, ours)) >= 3
    for offset, our, their in zip(offsets, ours, llvm_symbolizer(reference or program, offsets)):
        assert places(our) == places(their), hex(offset)


@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-3", *VERSIONS, "-gdwarf-5 -gdwarf64",
                                   "-flto", "-gdwarf-4 -flto"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_dwarf(stackpeek, build, start, compiler, flags):
    program = build("nest.c", *flags.split(), *["-fuse-ld=lld"] * (compiler == "clang"),
                    compiler=compiler)
    assert_source(look(stackpeek, start(program).pid)[1])
    assert_agrees(stackpeek, program)


@pytest.mark.parametrize("source, compiler", [("queue.cc", "g++"), ("queue.cc", "clang++"),
                                              ("pool.rs", "rustc")])
def test_other_languages(stackpeek, build, source, compiler):
    assert_agrees(stackpeek, build(source, *["-O"] * (compiler == "rustc"), compiler=compiler))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed(stackpeek, build, start, scratch, method):
    run("objcopy", f"--compress-debug-sections={method}", build("nest.c"), scratch / "nest")
    listing = run("readelf", "-tW", scratch / "nest").stdout
    assert {"zlib": "ZLIB", "zlib-gnu": ".zdebug_info", "zstd": "ZSTD"}[method] in listing
    assert_source(look(stackpeek, start(scratch / "nest").pid)[1])


@pytest.mark.parametrize("where", ["build id", "beside", ".debug", "mirror", "flat", "checksum"])
def test_debug_file(stackpeek, build, start, scratch, where):
    original = build("nest.c", *["-Wl,--build-id=none"] * (where == "checksum"))
    program, debug = split_debug_file(original, scratch / "bin", link=where != "build id")
    store = scratch / "store"
    store.mkdir()
    target = start(program)
    assert "park" not in functions(look(stackpeek, target.pid, "--debug-dir", store)[1])
    folder = {".debug": program.parent / ".debug", "flat": store,
              "mirror": store / program.parent.relative_to("/")}.get(where, program.parent)
    place(debug, by_build_id(store, program) if where == "build id" else folder / debug.name)
    assert_source(look(stackpeek, target.pid, "--debug-dir", store)[1])


def test_daemon_notices_a_new_debug_file(daemon, build, start, scratch):
    program, debug = split_debug_file(build("nest.c"), scratch, link=True)
    target = start(program)
    assert "park" not in functions(look(daemon.client, target.pid)[1])
    place(debug, scratch / debug.name)
    wait_until(lambda: time.sleep(0.1) or "park" in functions(look(daemon.client, target.pid)[1]))
    assert_source(look(daemon.client, target.pid)[1])


@pytest.mark.parametrize("flag, reason", [("-Wl,--build-id", "its build id differs"),
                                          ("-Wl,--build-id=none", "its checksum differs")])
def test_debug_file_of_another_build(either_way, build, start, scratch, flag, reason):
    program, debug = split_debug_file(build("nest.c", flag), scratch, link=True)
    place(build("nest.c", flag, "-DPARK=impostor"), scratch / debug.name)
    process, stack = look(either_way, start(program).pid)
    assert process["notes"] == [f"nest: ignored the debug file {scratch / debug.name}: {reason}"]
    assert "impostor" not in functions(stack)


def test_mini_debug_info(stackpeek, build, start, scratch):
    program, debug = split_debug_file(build("nest.c", "-rdynamic"), scratch)
    run("objcopy", "--strip-all", "--keep-symbol=park", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
    assert_names_only(look(stackpeek, start(program).pid)[1])


def share_with_dwz(build, scratch, *options, version="-gdwarf-5"):
    program = place(build("nest.c", version), scratch / "nest")
    sibling = place(build("nest.c", version, "-DLOADER"), scratch / "sibling")
    run("dwz", "-m", scratch / "common.debug", *options, program, sibling)
    return program, scratch / "common.debug"


@pytest.mark.parametrize("options", [[], ["--relative"], ["-M", "/usr/lib/debug/.dwz/nest"],
                                     ["--dwarf-5"]], ids=str)
@pytest.mark.parametrize("version", VERSIONS)
def test_dwz(stackpeek, build, start, scratch, version, options):
    program, common = share_with_dwz(build, scratch, *options, version=version)
    if "-M" in options:
        place(common, scratch / ".dwz" / "nest")
        common.unlink()
    assert_source(look(stackpeek, start(program).pid, "--debug-dir", scratch)[1])


@pytest.mark.parametrize("instead", ["nothing", "fifo", "another build"])
def test_dwz_file_is_missing(stackpeek, build, start, scratch, instead):
    program, common = share_with_dwz(build, scratch)
    common.unlink()
    if instead == "fifo":
        os.mkfifo(common)
    elif instead == "another build":
        place(build("nest.c"), common)
    process, stack = look(stackpeek, start(program).pid)
    assert_names_only(stack)
    assert str(common) in process["notes"][0]


def build_split(directory, compiler, *flags):
    """nest.c comes second, so that none of its bases is zero."""
    directory.mkdir()
    (directory / "first.c").write_text(
        NEST.read_text().replace("enter", "first").replace("main", "first_main"))
    run(compiler, "-O2", "-g", "-gsplit-dwarf", *flags, "-c", "first.c", NEST, cwd=directory)
    run(compiler, "first.o", "nest.o", "-o", "nest", cwd=directory)
    return directory / "nest"


@pytest.mark.parametrize("layout", [[], ["-O1"], ["-ffunction-sections"]], ids=str)
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_split_dwarf(stackpeek, start, scratch, compiler, version, layout):
    """At -O1 all of a unit's code is in one section, and its range lists count from there."""
    flags = [version, "-w", *layout]
    program = build_split(scratch / "tree", compiler, *flags)
    whole = build_split(scratch / "whole", compiler, *flags, "-gno-split-dwarf",
                        f"-fdebug-prefix-map={scratch}/whole={scratch}/tree")
    target = start(program)
    assert_source(look(stackpeek, target.pid)[1])
    assert_agrees(stackpeek, program, whole)
    # binutils' dwp knows only DWARF 4, and llvm-dwp never finishes on gcc's DWARF 5.
    if (compiler, version) == ("gcc", "-gdwarf-5"):
        return
    run("dwp" if version == "-gdwarf-4" else "llvm-dwp-19", "first.dwo", "nest.dwo", "-o",
        "nest.dwp", cwd=program.parent)
    for piece in program.parent.glob("*.dwo"):
        piece.unlink()
    assert_source(look(stackpeek, target.pid)[1])
    assert_agrees(stackpeek, program, whole)


@pytest.mark.parametrize("flags", ["-gz", "-fdebug-types-section"])
def test_dwo_in_a_moved_tree(stackpeek, start, scratch, flags):
    build_split(scratch / "tree", "gcc", flags)
    shutil.move(scratch / "tree", scratch / "moved")
    assert_source(look(stackpeek, start(scratch / "moved" / "nest").pid)[1])


@pytest.mark.parametrize("instead", ["nothing", "fifo", "another build"])
@pytest.mark.parametrize("version", VERSIONS)
def test_dwo_is_missing(stackpeek, start, scratch, version, instead):
    program = build_split(scratch / "tree", "gcc", version)
    piece = program.with_name("nest.dwo")
    piece.unlink()
    if instead == "fifo":
        os.mkfifo(piece)
    elif instead == "another build":
        place(program.with_name("first.dwo"), piece)
    process, stack = look(stackpeek, start(program).pid)
    assert_names_only(stack)
    assert all("line" in frame for frame in stack["frames"] if frame.get("function") == "park")
    assert "nest.dwo" in process["notes"][0]
    # This command has no sandbox, so a FIFO would hang it if libdw opened the path.
    assert "nest.dwo" in stackpeek("symbolize", program, *map(hex, code_addresses(program))).stderr


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("version", VERSIONS)
def test_lines_of_a_dropped_function(stackpeek, build, scratch, linker, version):
    """Its rows start at zero, and it is long enough to lie over all the code that was kept."""
    source = scratch / "both.c"
    source.write_text(f'#include "{TARGETS}/nest.c"\nvoid dropped(void) {{\n'
                      + "sink++;\n" * 1500 + "}\n")
    flags = version, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"
    program, without = build(source, *flags), build("nest.c", *flags)
    assert "dropped" not in run("nm", program).stdout
    ours = symbolized(stackpeek, program, code_addresses(program))
    theirs = llvm_symbolizer(without, code_addresses(without))
    assert list(map(places, ours)) == list(map(places, theirs))


def test_no_symbol_covers_the_address(stackpeek, build, start, scratch):
    """`enter` and `main` keep their names, and the static function next to them has none."""
    original = build("nest.c", "-rdynamic")
    program, _ = split_debug_file(original, scratch)
    target = start(program)
    _, stack = look(stackpeek, target.pid)
    assert has_chain(stack, None, "enter", "main")
    frame = stack["frames"][functions(stack).index("enter") - 1]
    assert llvm_symbolizer(original, [int(frame["offset"], 16) - 1])[0][-1][0] == "park"
    assert re.search(rf"\?\? \(nest\+{frame['offset']}\)", stackpeek.snap(target.pid).stdout)
