"""Stacks that break other unwinders."""
import pytest

from harness import (TARGETS, ends, functions, has_chain, only_thread, thread_named, threads,
                     wait_parked)


@pytest.mark.parametrize("mode", ["parked", "sampled", "stopped"])
def test_odd_stacks(either_way, build, start, mode):
    pid = start(build("stack_cases.c"), *["spin"] * (mode != "parked")).pid
    wait_parked(pid, running=0 if mode == "parked" else 8)
    process = either_way.process("--stop=always" if mode == "stopped" else "--stop=auto", pid)

    def check(name, end, *chain):
        thread = thread_named(process, name)
        assert has_chain(thread, *chain) and thread["end"] == end, (name, functions(thread))
        return thread

    for name in "alt_above", "alt_below":
        thread = check(name, "complete", "raise", "on_other_stack", name, "play")
        assert has_chain(thread, "stay_and_return", "handler")
    thread = check("last_call", "complete", "stay", "last_call", "play")
    line = thread["frames"][functions(thread).index("last_call")]["line"]
    assert "the last instruction" in (TARGETS / "stack_cases.c").read_text().splitlines()[line - 1]
    thread = check("null_call", "complete", None, "null_call", "play")
    assert thread["frames"][functions(thread).index("null_call")]["method"] == "bad_call"
    check("realigned", "complete", "stay_and_return", "realigned", "play")
    assert "play" not in functions(check("fiber", "complete", "stay_and_return", "fiber_entry"))
    assert functions(check("smashed", "corrupt_stack", "stay_and_return"))[-1] == "smashed"
    assert len(check("looping", "corrupt_stack", "loop_back", "looping")["frames"]) < 8
    if mode != "stopped":
        assert not any(thread["stopped"] for thread in threads(process).values()
                       if thread["name"].startswith("alt"))


def test_no_time_for_a_second_stack(stackpeek, build, start):
    """Whichever step the timeout comes in, the memory is not to blame."""
    pid = start(build("stack_cases.c")).pid
    wait_parked(pid)
    for timeout in "1ms", "2ms", "4ms", "1h":
        answer = stackpeek.json("--thread=alt_above", "--thread=alt_below", "--timeout", timeout,
                                pid, status=None)
        assert all(ends(process) <= {"complete", "timeout"} for process in answer["processes"])
    assert ends(*answer["processes"]) == {"complete"}


def test_openssl_assembly(stackpeek, start):
    """Its hashes keep the caller's stack pointer on a realigned stack, with CFI expressions."""
    pid = start("/usr/bin/python3", "-uc", "import hashlib\ndata = bytes(1 << 24)\nprint('ready')\n"
                "while True: hashlib.sha512(data)").pid
    inside = 0
    for _ in range(30):
        thread = only_thread(stackpeek.process("--no-source", pid))
        assert thread["end"] == "complete" and "Py_BytesMain" in functions(thread)
        inside += thread["frames"][0]["module"].startswith("libcrypto")
    assert inside > 15


def test_deep_recursion_shows_both_ends(either_way, build, start):
    pid = start(build("deep.c"), "park", 100000).pid
    wait_parked(pid)
    text = either_way.snap(pid).stdout
    assert "repeated 99999 more times" in text and "park" in text and "_start" in text
    assert len(text.splitlines()) < 20
    process = either_way.process(pid)
    assert functions(only_thread(process)).count("descend") == 100001
    assert ends(process) == {"complete"}
