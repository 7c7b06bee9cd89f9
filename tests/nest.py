"""What is known of targets/nest.c, which is built and stored in many ways."""
import re
import shutil
from pathlib import Path

from harness import TARGETS, functions, has_chain, run, wait_parked

NEST = TARGETS / "nest.c"
LINES = {found[1]: number for number, line in enumerate(NEST.read_text().splitlines(), 1)
         if (found := re.search(r"// line of (\w+)", line))}


def look(stackpeek, pid, *options):
    """The process's JSON and its one stack, which must be whole."""
    wait_parked(pid)
    process = stackpeek.process(pid, *options)
    [stack] = process["stacks"]
    assert stack["end"] == "complete", stack
    return process, stack


def assert_source(stack):
    """The inlined calls and every line are as in the source."""
    frames = [frame for frame in stack["frames"] if frame.get("file", "").endswith("nest.c")]
    assert [(re.sub(r"\..*", "", frame["function"]), frame["line"], frame["inlined"])
            for frame in frames[:4]] == [
        (name, LINES[name], name in ("innermost", "middle"))
        for name in ("innermost", "middle", "park", "enter")]
    assert Path(frames[0]["file"]).resolve() == NEST


def assert_names_only(stack):
    assert has_chain(stack, "park", "enter") and "middle" not in functions(stack)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def split_debug_file(program, directory, link=False):
    """Gives a stripped copy in `directory`, and its debug file, which is in a folder of its own."""
    copy, debug = directory / program.name, directory / "aside" / f"{program.name}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, copy)
    return copy, debug


def place(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, path))


def by_build_id(directory, program):
    digits = build_id(program)
    return directory / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
