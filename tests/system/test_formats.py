"""Folded stacks, pprof and the flame graph, of snapshots and of recordings."""
import json
import re
from collections import Counter

import go_tools
import pytest
from browser import Browser
from harness import functions, wait_parked
from profiles import (ODD_FUNCTION, ODD_FUNCTION_SHOWN, ODD_THREADS_SHOWN, folded, odd_program,
                      pprof, pprof_totals, record, samples_in)

BOXES = """[...document.querySelectorAll(".frame")].map(box => ({name: box.textContent,
    classes: box.className, ...box.getBoundingClientRect().toJSON()}))"""


@pytest.fixture
def odd(build, start, scratch):
    target = start(odd_program(build, scratch))
    wait_parked(target.pid)
    return target.pid


@pytest.fixture(params=["snapshot", "recording"])
def produce(request, stackpeek):
    if request.param == "snapshot":
        return stackpeek.snap
    return lambda *arguments: record(stackpeek, "--duration=100ms", *arguments)


def test_folded_stacks_are_those_of_the_json(stackpeek, crowd):
    pid = crowd(300).pid
    expected = Counter()
    for stack in stackpeek.process(pid)["stacks"]:
        expected["crowd", *reversed(functions(stack))] += len(stack["threads"])
    assert folded(stackpeek.snap("--format=folded", pid).stdout) == expected
    assert expected.total() == 301


def test_pprof_has_mappings_inlines_and_labels(stackpeek, crowd, scratch):
    pid = crowd(20).pid
    process = stackpeek.process(pid)
    stackpeek.snap("-o", scratch / "a.pb.gz", pid)
    result = pprof(scratch, "-raw", scratch / "a.pb.gz")
    assert result.stderr == ""
    mappings = result.stdout.partition("Mappings\n")[2].splitlines()
    assert "/crowd " in mappings[0]
    for module in process["modules"]:
        assert any(f"{module['start']}/" in line and
                   f"{module['path']} {module['build_id']}" in line for line in mappings)
    frames = next(stack for stack in process["stacks"] if "park" in functions(stack))["frames"]
    inlined, holder = ([frame for frame in frames if frame["function"] == name][0]
                       for name in ("wait_once", "park"))
    assert re.search(rf"{int(holder['address'], 16) - 1:#x} M=\d+ wait_once \S+crowd.c:"
                     rf"{inlined['line']} .*\n +park \S+crowd.c:{holder['line']} ", result.stdout)
    assert len(set(re.findall(r"tid:\[(\d+)", result.stdout))) == 21
    assert pprof_totals(scratch, scratch / "a.pb.gz", "-tagfocus=wait=epoll_wait")[
        "park"] == pytest.approx(100 * 4 / 21, abs=0.01)


def test_pprof_of_a_recording_is_in_seconds(stackpeek, crowd, scratch, stalled_for):
    record(stackpeek, "--duration=500ms", "-o", scratch / "a.pprof", crowd(3).pid)
    lost_ms = 1000 * stalled_for()
    table = pprof(scratch, "-top", "-unit=ms", scratch / "a.pprof").stdout
    number, unit = re.search(r"Duration: ([\d.]+)(m?s)", table).groups()
    assert "Type: wall" in table
    assert 500 <= float(number) * {"ms": 1, "s": 1000}[unit] <= 510 + lost_ms
    assert float(re.search(r"of (\d+)ms total", table)[1]) == pytest.approx(
        2000, abs=100 + 4 * lost_ms)


def test_goroutines_are_counted_and_labelled(stackpeek, start, public_dir, scratch):
    target = start(go_tools.toolchain(go_tools.DEBIAN, public_dir).build("zoo"), "zoo")
    wait_parked(target.pid)
    known = go_tools.goroutines(stackpeek.process(target.pid))
    stackpeek.snap("-o", scratch / "a.pprof", target.pid)
    raw = pprof(scratch, "-raw", scratch / "a.pprof").stdout
    assert "goroutine/count" in raw and "wait:[chan receive]" in raw
    assert {int(id) for id in re.findall(r"goroutine:\[(\d+)", raw)} == set(known)
    labels = {pair for goroutine in known.values() for pair in goroutine.get("labels", {}).items()}
    assert labels and all(f"{key}:[{value}]" in raw for key, value in labels)
    assert samples_in(folded(stackpeek.snap("--format=folded", target.pid).stdout),
                      "goroutines") == len(known)


def test_odd_names_stay_text(produce, odd, scratch):
    stacks = folded(produce("--format=folded", odd).stdout)
    assert {stack[0] for stack in stacks if ODD_FUNCTION_SHOWN.replace(";", "\\x3b") in stack} == {
        name.replace(";", "\\x3b") for name in ODD_THREADS_SHOWN}
    assert "\x1b" not in produce(odd).stdout
    assert json.dumps(ODD_FUNCTION) in json.dumps(json.loads(produce("--format=json", odd).stdout))
    produce("-o", scratch / "a.pprof", odd)
    assert pprof_totals(scratch, scratch / "a.pprof")[ODD_FUNCTION_SHOWN] == 80
    tags = pprof(scratch, "-tags", scratch / "a.pprof").stdout
    assert all(name in tags for name in ODD_THREADS_SHOWN)


@pytest.mark.parametrize("name, opening", [
    ("a.folded", b"crowd;"), ("a.pb.gz", b"\x1f\x8b"), ("a.PPROF", b"\x1f\x8b"),
    ("a.html", b"<!DOCTYPE html>"), ("a.json", b"{")])
def test_the_ending_picks_the_format(produce, crowd, scratch, name, opening):
    assert produce("-o", scratch / name, crowd(2).pid).stdout == ""
    assert (scratch / name).read_bytes().startswith(opening)


def test_a_file_that_cannot_be_finished_leaves_the_old_one(stackpeek, crowd, scratch):
    path = scratch / "out" / "a.html"
    path.parent.mkdir()
    path.write_text("old")
    limited = stackpeek.under("sh", "-c", 'trap "" XFSZ; ulimit -f 2; exec "$@"', "sh")
    result = record(limited, "--duration=50ms", "-o", path, crowd(2).pid, status=1)
    assert "File too large" in result.stderr
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("a.html", "old")]


def test_the_flame_graph_in_chromium(stackpeek, crowd, odd, start, scratch):
    pid = crowd(64).pid
    stacks = folded(stackpeek.snap("--format=folded", pid).stdout)
    stackpeek.snap("-o", scratch / "crowd.html", pid)
    browser = Browser(start, scratch)
    browser.open(scratch / "crowd.html")

    def box(name):
        return next(box for box in browser.evaluate(BOXES) if box["name"] == name)

    def text(id):
        return browser.evaluate(f"document.getElementById('{id}').textContent")

    whole, part = box("all")["width"], box("_start")
    assert box("worker")["width"] == pytest.approx(whole * 64 / 65, abs=1)
    browser.click(part["x"] + 3, part["y"] + 3)
    assert box("main")["width"] == whole and "outer" in box("all")["classes"]
    browser.press("Escape", "ArrowDown", "ArrowDown")
    assert text("details").startswith("clone3: 64 stacks, 98.5% of all")
    browser.press("ArrowLeft", "Enter")
    assert box("_start")["width"] == whole
    browser.press("Backspace")
    assert box("_start")["width"] == part["width"]
    browser.press("/", *"PLAN_q")
    assert text("matches") == f"{100 * samples_in(stacks, 'plan_query') / 65:.1f}% match"
    assert {box["name"] for box in browser.evaluate(BOXES) if "match" in box["classes"]} == {
        "plan_query"}
    browser.press("Enter", "n")
    assert text("details").startswith("plan_query: ")

    record(stackpeek, "--duration=100ms", "-o", scratch / "odd.html", odd)
    browser.open(scratch / "odd.html")
    assert {ODD_FUNCTION_SHOWN, *ODD_THREADS_SHOWN} <= {
        box["name"] for box in browser.evaluate(BOXES)}
    assert browser.evaluate("document.querySelectorAll('img, b').length") == 0
    assert not browser.seen("Runtime.exceptionThrown")
    assert {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")} == {
        (scratch / name).as_uri() for name in ("crowd.html", "odd.html")}
