"""PE files: their unwind rules against their instructions, and their own names."""
import re

import pytest

from harness import run
from oracles import llvm_symbolizer, symbolized
from windows import WINE_DLLS, build_roles, code_of, msvc_files


def instructions(program):
    base, _ = code_of(program)
    listing = run("llvm-objdump", "-d", "--no-show-raw-insn", "--print-imm-hex", program).stdout
    return base, [(int(address, 16) - base, name, operands.partition("#")[0].strip())
                  for address, name, operands in
                  re.findall(r"^ *([0-9a-f]+):\s+(\S+)[ \t]*(.*)", listing, re.MULTILINE)]


def growth(name, operands):
    """By how much an instruction grows the stack; None if that takes more than it to say."""
    if name in ("pushq", "popq"):
        return 8 if name == "pushq" else -8
    if found := re.fullmatch(r"\$(-?\w+), %rsp", operands):
        return {"subq": 1, "addq": -1}.get(name, 0) * int(found[1], 0) or None
    return None if operands.endswith("%rsp") or name == "leave" else 0


@pytest.mark.parametrize("name", ["conpty.node", "winpty-agent.exe", "kernelbase.dll", "roles.exe"])
def test_rules_follow_the_instructions(build_dir, scratch, name):
    """From each instruction to the next, and across each jump, the CFA must stay where it is. That
    covers prologues, epilogues, tail calls and chained entries, from MSVC, gcc and clang."""
    program = build_roles(scratch) if name == "roles.exe" else \
        WINE_DLLS / name if name.endswith(".dll") else msvc_files() / "win32-x64" / name
    base, code = instructions(program)
    output = run(build_dir / "tests/tools/pe_rows", program,
                 input="".join(f"{address:x}\n" for address, _, _ in code)).stdout
    rules = {address: (line.split()[0], int(line.split()[1]))
             for (address, _, _), line in zip(code, output.splitlines())}
    assert "damaged" not in output
    # Only what a function's entry leads to is code: tables and padding lie in between.
    starts = re.findall(r"^ \w{16}:\t(\w{16}) ", run("objdump", "-p", program).stdout, re.MULTILINE)
    pending, seen, wrong = [int(start, 16) - base for start in starts], set(), []
    steps = {this[0]: (*this[1:], following) for this, following in zip(code, code[1:])}
    while pending:
        if (address := pending.pop()) in seen or address not in steps:
            continue
        seen.add(address)
        name, operands, following = steps[address]
        register, offset = rules[address]
        is_last = name in ("retq", "jmp", "jmpq", "int3", "ud2", "int", "rep")
        # What follows a call that never returns belongs to something else.
        is_last |= name == "callq" and re.match("int3|nop", following[1]) is not None
        targets = [] if is_last else [following[0]]
        if name.startswith("j") and operands.startswith("0x"):
            targets.append(int(operands.split()[0], 16) - base)
        if name == "retq" and register != "leaf" and rules[address] != ("rsp", 8):
            wrong.append(hex(address))
        for target in targets:
            pending.append(target)
            change = growth(name, operands)
            after = ("rsp", 8) if rules.get(target) == ("leaf", 0) else rules.get(target)
            if register == "rsp" and change is not None and after and after[0] == "rsp" and \
                    after[1] != offset + change:
                wrong.append(hex(address))
    assert len(seen) > 200
    # The one function of codes.s that is no compiler's work rebuilds its own frame.
    assert len(wrong) <= 7 * (program.name == "roles.exe"), wrong


def test_dwarf_of_wines_dlls(stackpeek):
    program = WINE_DLLS / "kernelbase.dll"
    base, code = instructions(program)
    offsets = [address for address, name, _ in code[::20] if not re.match("nop|int3", name)]
    theirs = llvm_symbolizer(program, [base + offset for offset in offsets])
    compared = 0
    for offset, our, their in zip(offsets, symbolized(stackpeek, program, offsets), theirs):
        if their[0][2]:
            compared += 1
            assert [frame[1:] for frame in our] == [frame[1:] for frame in their], hex(offset)
    assert compared > 4000


def test_exports_name_only_their_own_code(stackpeek, scratch):
    """Stripped, a DLL must name nothing that its symbol table did not."""
    whole = WINE_DLLS / "ntdll.dll"
    run("llvm-objcopy", "--strip-all", whole, scratch / "ntdll.dll")
    offsets = [address for address, name, _ in instructions(whole)[1][::3]
               if not re.match("nop|int3|xchg|cs|data16", name)]
    pairs = [(ours[0][0], truth[0][0]) for ours, truth in
             zip(symbolized(stackpeek, scratch / "ntdll.dll", offsets),
                 symbolized(stackpeek, whole, offsets, "--no-source"))]
    assert {pair for pair in pairs if pair[0] not in (None, pair[1])} == set()
    assert {"NtDelayExecution", "RtlUserThreadStart", None} < {ours for ours, _ in pairs}


def test_addresses_that_are_not_relative(stackpeek):
    library = WINE_DLLS / "ntdll.dll"
    base, _ = code_of(library)
    [hint] = stackpeek("symbolize", library, hex(base + 0x1100), hex(base)).stderr.splitlines()
    assert hint.endswith("try 0x1100")
    assert "subtract the module's base" in stackpeek("symbolize", library, "7ffe12341100").stderr
    assert not stackpeek("symbolize", library, "1100").stderr
    assert "not an ELF, PE, PDB" in stackpeek("symbolize", __file__, "1100", status=1).stderr


def test_inspect(stackpeek, scratch):
    listing = stackpeek("inspect", build_roles(scratch), "with_frame_register").stdout
    assert [line.split(None, 1)[1] for line in listing.splitlines() if "cfa=" in line] == [
        "cfa=rsp+8 rsi=same rdi=same ra=[cfa-8]",
        "cfa=rsp+16 rbx=[cfa-16] rsi=same rdi=same ra=[cfa-8]",
        "cfa=rsp+24 rbx=[cfa-16] rsi=[cfa-24] rdi=same ra=[cfa-8]",
        "cfa=rsp+96 rbx=[cfa-16] rsi=[cfa-24] rdi=same ra=[cfa-8]",
        "cfa=rbx+64 rbx=[cfa-16] rsi=[cfa-24] rdi=same ra=[cfa-8]"]


@pytest.mark.parametrize("size, message", [(70, "no PE header"), (2000, "truncated")])
def test_truncated(stackpeek, scratch, size, message):
    (scratch / "cut.dll").write_bytes((WINE_DLLS / "ntdll.dll").read_bytes()[:size])
    assert message in stackpeek("symbolize", scratch / "cut.dll", "1000", status=1).stderr
