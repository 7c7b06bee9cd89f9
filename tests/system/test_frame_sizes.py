"""Frame sizes from code, checked against the CFI and the disassembly of real programs."""

import json
import pathlib
import re

import pytest

import harness

LIBRARIES = pathlib.Path("/usr/lib/x86_64-linux-gnu")
LIBC = LIBRARIES / "libc.so.6"
LOADER = LIBRARIES / "ld-linux-x86-64.so.2"
MUSL = pathlib.Path("/lib/ld-musl-x86_64.so.1")
SOURCES = harness.TARGETS


def oracle(name):
    if name == "libLLVM":
        return max(LIBRARIES.glob("libLLVM-*.so.1"))
    return LIBC if name == "libc" else pathlib.Path("/usr/bin", name)


def run(*command, text=None):
    return harness.run(*command, input=text).stdout


@pytest.fixture
def compare(build_dir):
    """The counts from comparing a file with its own CFI, none of which may be wrong."""
    def compare(mode, sites, path, stride=1):
        counts = json.loads(run(build_dir / "tests/tools/frame_sizes", mode, sites, path, stride))
        assert counts["wrong"] == 0
        return counts
    return compare


@pytest.fixture
def rules(build_dir):
    """The CFA rule, as text, at each of some addresses."""
    def rules(sites, path, addresses):
        assert addresses
        return run(build_dir / "tests/tools/frame_sizes", "rows", sites, path,
                   text="\n".join(f"{address:x}" for address in addresses)).split()
    return rules


def disassemble(path, *options):
    lines = run("objdump", "-d", "--no-show-raw-insn", *options, path)
    return [(int(address, 16), text)
            for address, text in re.findall(r"^ +([0-9a-f]+):\t(.*)", lines, re.M)]


def is_padding(text):
    return re.search(r"nop|int3|xchg +%ax,%ax", text)


def addresses_after(listing, mnemonic):
    return [after for (_, text), (after, _) in zip(listing, listing[1:])
            if text.startswith(mnemonic)]


@pytest.mark.parametrize("name", ["libc", "python3", "gdb", "libLLVM"])
def test_every_call_site_agrees_with_the_cfi(compare, name):
    counts = compare("marked", "calls", oracle(name))
    assert counts["sites"] > 10_000
    assert counts["answered"] >= 0.99 * counts["sites"]


@pytest.mark.parametrize("mode, share", [("hidden", 0.7), ("forward", 0.5)])
@pytest.mark.parametrize("name, stride", [("libc", 1), ("python3", 4), ("gdb", 4), ("libLLVM", 40)])
def test_no_call_site_is_wrong_with_the_entries_hidden(compare, mode, share, name, stride):
    counts = compare(mode, "calls", oracle(name), stride)
    assert counts["answered"] >= share * counts["sites"] > 0


def test_a_large_file_with_frame_pointers_and_hidden_entries(compare):
    counts = compare("hidden", "calls", "/usr/lib/chromium/chromium", 4)
    assert counts["frame_pointer_answered"] >= 0.4 * counts["frame_pointer_sites"] > 1000


@pytest.mark.parametrize("mode, sites, share", [
    ("marked", "calls", 0.99), ("marked", "instructions", 0.99), ("hidden", "calls", 0.9),
    ("hidden", "instructions", 0.9)])
def test_arm64_agrees_with_the_cfi(compare, mode, sites, share):
    counts = compare(mode, sites, "/usr/aarch64-linux-gnu/lib/libc.so.6")
    assert counts["answered"] >= share * counts["sites"] > 0


# Not libc, whose assembly pushes without saying so in its CFI.
@pytest.mark.parametrize("mode", ["marked", "hidden"])
def test_i386_agrees_with_the_cfi(compare, mode):
    counts = compare(mode, "calls", "/usr/lib32/libstdc++.so.6")
    assert counts["answered"] >= 0.7 * counts["sites"] > 0


def test_every_instruction_agrees_with_the_cfi(compare):
    counts = compare("marked", "instructions", oracle("python3"))
    assert counts["answered"] >= 0.99 * counts["sites"] > 0


@pytest.mark.parametrize("strip", [[], ["-s"]], ids=["symbols", "stripped"])
@pytest.mark.parametrize("compiler", [
    "gcc -O0", "gcc -O2 -fstack-clash-protection", "gcc -Os -fno-pie -no-pie",
    "gcc -O2 -fuse-ld=lld", "clang -O2 -fstack-clash-protection -fuse-ld=lld",
    "clang -O2 -fno-pie -no-pie"])
@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_awkward_functions_are_all_answered(compare, tmp_path, compiler, frames, strip):
    program = tmp_path / "frame_shapes"
    run(*compiler.split(), frames, *strip, "-fexceptions", SOURCES / "frame_shapes.c",
        "-o", program)
    counts = compare("marked", "calls", program)
    assert counts["sites"] + counts["frame_pointer_sites"] > 20
    assert counts["answered"] == counts["sites"]
    assert counts["frame_pointer_answered"] == counts["frame_pointer_sites"]


def sizes_by_reading(listing, size):
    """The CFA at each instruction of code so simple that every jump leaves no frame behind."""
    for address, text in listing:
        if not is_padding(text):
            yield address, f"rsp+{size}"
        if re.match(r"push|sub +\$0x8,%rsp", text):
            size += 8
        elif re.match(r"pop|add +\$0x8,%rsp", text):
            size -= 8
        elif re.match(r"ret|jmp", text):
            size = 8


@pytest.mark.parametrize("strip", [False, True], ids=["symbols", "stripped"])
@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_start_up_code_and_stubs_at_every_instruction(rules, tmp_path, linker, pie, strip):
    program = tmp_path / "frame_shapes"
    run("gcc", "-O2", pie, f"-fuse-ld={linker}", "-Wl,-z,lazy", SOURCES / "frame_shapes.c",
        "-o", program)
    symbols = {name: int(address, 16)
               for address, name in re.findall(r"^(\w+) [tT] (\w+)$", run("nm", program), re.M)}
    listing = disassemble(program, "-j.init", "-j.fini") + disassemble(
        program, f"--start-address={symbols['deregister_tm_clones']}",
        f"--stop-address={symbols['frame_dummy'] + 9}")
    while not listing[-1][1].startswith("jmp"):
        listing.pop()
    expected = dict(sizes_by_reading(listing, 8))
    if linker != "bfd":
        # lld's stubs push the import's number before they jump to the head; mold's head does.
        expected.update(sizes_by_reading(disassemble(program, "-j.plt"),
                                         16 if linker == "lld" else 8))
    if strip:
        run("strip", program)
    assert dict(zip(expected, rules("instructions", program, expected))) == expected


def test_a_function_that_only_jumps_to_its_argument(rules, tmp_path):
    program = tmp_path / "relay"
    run("gcc", "-O2", "-fcf-protection", "-fno-asynchronous-unwind-tables", "-o", program,
        "-xc", "-",
        text="void relay(void (*to)(void)) { to(); } void *kept = relay; int main(void) {}")
    listing = disassemble(program, "--disassemble=relay")
    assert [text.split()[0] for _, text in listing] == ["endbr64", "jmp"]
    run("strip", program)
    assert rules("instructions", program, [at for at, _ in listing]) == ["rsp+8"] * 2


def test_the_loader_starts_outermost(rules):
    entry = int(re.search(r"start address (\w+)", run("objdump", "-f", LOADER))[1], 16)
    listing = disassemble(LOADER, f"--start-address={entry}", f"--stop-address={entry + 128}")
    end = addresses_after(listing, "jmp")[0]
    addresses = [at for at, _ in listing if at < end]
    assert set(rules("instructions", LOADER, addresses)) == {"outermost"}
    calls = [at for at in addresses_after(listing, "call") if at < end]
    assert set(rules("calls", LOADER, calls)) == {"outermost"}


def test_the_parent_of_a_clone_has_a_caller(rules):
    listing = disassemble(LIBC)
    starts = [i for i, (_, text) in enumerate(listing)
              if text == "syscall" and re.match(r"mov +\$0x(38|1b3),%eax", listing[i - 1][1])
              and listing[i + 4][1] == "ret"]
    assert len(starts) == 2
    addresses = [address for i in starts for address, _ in listing[i:i + 5]]
    assert set(rules("instructions", LIBC, addresses)) == {"rsp+8"}


def test_stripped_musl_is_answered_at_calls_and_system_calls(rules):
    listing = disassemble(MUSL, "-j.text")
    for sites, mnemonic in ("calls", "call"), ("instructions", "syscall"):
        answers = rules(sites, MUSL, addresses_after(listing, mnemonic))
        assert answers.count("unknown") <= 0.05 * len(answers)


@pytest.mark.parametrize("link", ["-static", "-static-pie"])
def test_stripping_musl_changes_no_answer(rules, tmp_path, link):
    program, stripped = tmp_path / "all_of_musl", tmp_path / "stripped"
    run("gcc", link, "-nostdlib", "-Wl,--unresolved-symbols=ignore-all,-e,0,--whole-archive",
        "/usr/lib/x86_64-linux-musl/libc.a", "-o", program)
    run("strip", program, "-o", stripped)
    addresses = addresses_after(disassemble(program), "call")
    pairs = list(zip(addresses, rules("calls", program, addresses),
                     rules("calls", stripped, addresses)))
    assert [(hex(at), a, b) for at, a, b in pairs if a[:3] == b[:3] and a != b] == []
    assert sum(a != "unknown" for _, a, _ in pairs) >= 0.99 * len(pairs)
