"""Explaining a hang, beside the debugger commands that show the same."""
from measure import Bench, race


def case_deadlock(bench: Bench) -> None:
    pid = bench.start([bench.compile("tests/targets/hangs.c"), "cycle"])
    gdb = ["gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt",
           "-ex", "p first.__data.__owner", "-ex", "p second.__data.__owner"]
    race("a deadlock, with lines and owners", [bench.stackpeek, "--no-daemon", pid], {"gdb": gdb})
