"""Run by gdb: prints each thread's frames, with their registers and variables, as JSON."""
import json
import re

import gdb

gdb.execute("set backtrace past-main on")
gdb.execute("set print symbol off")
gdb.execute("set print repeats unlimited")
gdb.execute("set print null-stop on")
AGGREGATES = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY


def shown(value):
    """A struct is a dictionary, and an array a list unless it is text."""
    kind = value.type.strip_typedefs()
    try:
        text = value.format_string(deref_refs=False)
        if kind.code not in AGGREGATES or text[0] != "{":
            return text
        if kind.code == gdb.TYPE_CODE_ARRAY:
            return [shown(value[i]) for i in range(kind.range()[1] + 1)]
        return {field.name: shown(value[field]) for field in kind.fields()
                if field.name and hasattr(field, "bitpos")}
    except gdb.error as error:
        return "<optimized out>" if "optimized out" in str(error) else f"<{error}>"


def variables(frame):
    found, block = {}, frame.block()
    while True:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable or (
                    symbol.is_constant and symbol.type.code != gdb.TYPE_CODE_ENUM):
                found.setdefault(symbol.name, shown(symbol.value(frame)))
        if block.function:
            return found
        block = block.superblock


def describe(frame):
    frame.select()
    values = {one.name: frame.read_register(one)
              for one in frame.architecture().registers("general")}
    return {"function": frame.name(), "line": frame.find_sal().line, "pc": frame.pc(),
            "cfa": int(re.search(r"frame at (\w+)", gdb.execute("info frame", False, True))[1], 16),
            "registers": {name: int(value) % 256**value.type.sizeof
                          for name, value in values.items()
                          if not value.is_optimized_out and value.type.sizeof <= 8 and
                          "unavailable" not in str(value)},
            "variables": variables(frame) if frame.function() else {}}


stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, stacks[thread.ptid[1]] = gdb.newest_frame(), []
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            stacks[thread.ptid[1]].append(describe(frame))
        frame = frame.older()
print("FRAMES", json.dumps(stacks))
