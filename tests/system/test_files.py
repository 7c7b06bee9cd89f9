"""A process's files: gone, out of reach, moved in memory, and linked in unusual ways."""
import os
import re
import stat
import struct

import pytest

from harness import USER, as_user, children, functions, has_chain, physical_frames, run
from nest import NEST, assert_source, by_build_id, look, place, split_debug_file
from oracles import addresses, eu_stack, symbolized

LIBRARY = "-DLIBRARY", "-shared", "-fPIC"
OTHER_BUILD = "-DPARK=impostor"


@pytest.fixture(params=["root", "owner"])
def looker(request, stackpeek):
    """Only root may open /proc/PID/map_files, so the owner goes other ways to the same files."""
    if request.param == "root":
        return stackpeek
    return stackpeek.as_user(USER, ["sys_ptrace", "dac_read_search"])


def remove(path, _):
    path.unlink()


def upgrade(path, other):
    place(other, path.with_name("new")).rename(path)


def put_fifo(path, _):
    path.unlink()
    for name in path, f"{path} (deleted)":
        os.mkfifo(name)


def put_device(path, _):
    path.unlink()
    os.mknod(path, 0o666 | stat.S_IFCHR, os.stat("/dev/zero").st_rdev)


@pytest.mark.parametrize("change", [remove, upgrade, put_fifo, put_device])
def test_executable_is_gone(looker, build, start, scratch, change):
    program = place(build("nest.c"), scratch / "nest")
    target = start(program, user=USER)
    change(program, build("nest.c", OTHER_BUILD))
    assert_source(look(looker, target.pid)[1])


@pytest.mark.parametrize("change", [remove, upgrade, put_fifo, put_device, "memfd"])
def test_library_is_gone(looker, stackpeek, build, start, scratch, change):
    original = build("nest.c", *LIBRARY)
    library = place(original, scratch / "libnest.so")
    target = start(build("nest.c", "-DLOADER"), library, *["memfd"] * (change == "memfd"),
                   user=USER)
    (upgrade if change == "memfd" else change)(library, build("nest.c", *LIBRARY, OTHER_BUILD))
    _, stack = look(looker, target.pid)
    if looker is not stackpeek:
        # Memory holds the exported names, and the build id that leads to the rest.
        assert has_chain(stack, None, "enter", "main")
        place(original, by_build_id(scratch, original))
        _, stack = look(looker, target.pid, "--debug-dir", scratch)
    assert_source(stack)


def test_executable_is_a_memfd(looker, build, start):
    with open(os.memfd_create("nest"), "wb") as file:
        file.write(build("nest.c").read_bytes())
        file.flush()
        target = start(f"/proc/self/fd/{file.fileno()}", pass_fds=[file.fileno()], user=USER)
    assert_source(look(looker, target.pid)[1])


@pytest.mark.parametrize("outside", [upgrade, put_fifo, put_device])
@pytest.mark.parametrize("namespaces", ["--mount", "--mount --pid", "--mount --pid --user"])
def test_container(looker, build, start, scratch, namespaces, outside):
    """The library and its debug file exist inside only. Outside, its path is something else."""
    library, debug = split_debug_file(build("nest.c", *LIBRARY), scratch / "image", link=True)
    (scratch / "app").mkdir()
    outside(place(library, scratch / "app" / "nest"), build("nest.c", *LIBRARY, OTHER_BUILD))
    script = f"mount -t tmpfs none app && cp {library} {debug} app && exec \"$@\""
    enter = ["unshare", "--fork", *namespaces.split()]
    inside = "sh", "-c", script, "sh"
    words = [*as_user(USER), *enter, "--map-root-user", *inside] if "--user" in namespaces \
        else [*enter, *inside, *as_user(USER)]
    target = start(*words, build("nest.c", "-DLOADER"), scratch / "app" / "nest", cwd=scratch)
    _, stack = look(looker, *children(target.pid))
    assert_source(stack)
    assert stack["threads"][0].get("ns_tid") == (1 if "--pid" in namespaces else None)


@pytest.mark.parametrize("has_own_mounts", [False, True])
def test_chroot(looker, build, start, scratch, has_own_mounts):
    program, debug = split_debug_file(build("nest.c", "-static"), scratch / "image", link=True)
    (scratch / "jail").mkdir()
    script = f"cp {program} {debug} jail && exec chroot --userspec={USER}:{USER} jail /nest"
    if has_own_mounts:
        script = f"exec unshare --mount sh -c 'mount -t tmpfs none jail && {script}'"
    assert_source(look(looker, start("sh", "-c", script, cwd=scratch).pid)[1])


def test_chroot_after_loading(stackpeek, build, start, scratch):
    """The jail has another file at the library's path."""
    library = build("nest.c", *LIBRARY)
    place(build("nest.c", *LIBRARY, OTHER_BUILD), scratch / library.relative_to("/"))
    target = start(build("nest.c", "-DLOADER"), library, scratch, user=USER, caps=["sys_chroot"])
    assert_source(look(stackpeek.as_user(USER, ["sys_ptrace", "dac_read_search"]), target.pid)[1])


@pytest.mark.parametrize("memory", ["anonymous", "huge", "memfd"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-Wl,-z,noseparate-code"])
def test_remapped_text(looker, build, start, memory, kind):
    program = build("remapped.c", NEST, "-DLIBRARY", kind, "-Wl,-z,max-page-size=0x200000")
    target = start(program, memory, user=USER)
    with open(f"/proc/{target.pid}/maps") as maps:
        assert not [line for line in maps if "r-x" in line and str(program) in line]
    _, stack = look(looker, target.pid)
    assert_source(stack)
    assert functions(stack)[-1] == "_start"


@pytest.mark.parametrize("linker, kind", [
    (linker, kind) for linker in ("bfd", "gold", "lld", "mold")
    for kind in ("-pie", "-no-pie", "-static", "-static-pie")
    if (linker, kind) != ("gold", "-static-pie")])  # gold cannot make one
def test_linkers(stackpeek, build, start, linker, kind):
    target = start(build("nest.c", f"-fuse-ld={linker}", kind))
    process, stack = look(stackpeek, target.pid)
    assert_source(stack)
    assert addresses(process) == eu_stack("-p", target.pid)


def assert_walked_by_cfi(stack):
    assert {frame["method"] for frame in physical_frames(stack)[1:]} == {"cfi"}


def test_no_eh_frame_hdr(stackpeek, build, start):
    program = build("nest.c", "-Wl,--no-eh-frame-hdr")
    assert "GNU_EH_FRAME" not in run("readelf", "-l", program).stdout
    _, stack = look(stackpeek, start(program).pid)
    assert_source(stack)
    assert_walked_by_cfi(stack)


@pytest.mark.parametrize("where", ["inside", "compressed", "debug file"])
def test_only_debug_frame(stackpeek, build, start, scratch, where):
    program = build("nest.c", "-fno-asynchronous-unwind-tables", *["-gz"] * (where != "inside"))
    assert ".debug_frame" in run("readelf", "-S", program).stdout
    if where == "debug file":
        program, debug = split_debug_file(program, scratch)
        place(debug, by_build_id(scratch, program))
    _, stack = look(stackpeek, start(program).pid, "--debug-dir", scratch)
    assert_source(stack)
    assert_walked_by_cfi(stack)


def test_no_section_headers(stackpeek, build, start, scratch):
    original = build("nest.c", "-rdynamic")
    program, debug = split_debug_file(original, scratch)
    data = bytearray(program.read_bytes())
    struct.pack_into("<Q", data, 0x28, 0)
    struct.pack_into("<HH", data, 0x3c, 0, 0)
    program.write_bytes(data)
    target = start(program)
    _, stack = look(stackpeek, target.pid)
    assert has_chain(stack, None, "enter", "main")
    assert_walked_by_cfi(stack)
    place(debug, by_build_id(scratch, original))
    assert_source(look(stackpeek, target.pid, "--debug-dir", scratch)[1])


@pytest.mark.parametrize("flag", ["-fuse-ld=lld", "-fuse-ld=mold"])  # the others drop it
def test_fde_of_length_zero(stackpeek, build, start, flag):
    program = build("empty_fde.c", NEST, "-DLIBRARY", flag)
    ranges = [word[3:].split("..") for word in run("readelf", "-wf", program).stdout.split()
              if word.startswith("pc=")]
    assert any(low == high for low, high in ranges)
    _, stack = look(stackpeek, start(program).pid)
    assert has_chain(stack, "enter", "through", "main")
    assert_walked_by_cfi(stack)


def test_assembly_without_sizes_is_named(stackpeek, build):
    program = build("steps.c", "-static", compiler="musl-gcc")
    symbols = [(int(address, 16), int(size), name) for address, size, name in re.findall(
        r": (\w+) +(\d+) FUNC .* (\S+)$", run("readelf", "-sW", program).stdout, re.M)]
    calls = [int(address, 16) for address in re.findall(
        r"^ +(\w+):.*\tsyscall", run("objdump", "-d", program).stdout, re.M)]
    sizes = set()
    for call, frames in zip(calls, symbolized(stackpeek, program, calls), strict=True):
        entry, size, _ = max(symbol for symbol in symbols if symbol[0] <= call)
        assert (entry, size, frames[-1][0]) in symbols
        sizes.add(size)
    assert 0 in sizes
