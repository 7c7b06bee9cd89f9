"""Reading profiles, with their real consumers where there are any."""
import re
from collections import Counter

from harness import run

ODD_FUNCTION = "</script><img src=x onerror=alert(1)>;\x1b[31m\"f\""
ODD_FUNCTION_SHOWN = ODD_FUNCTION.replace("\x1b", "\\x1b")
ODD_THREADS_SHOWN = {"a;b 7\\x0ac", "</script><b>", "\\x1b[2J\\xff%s\"", "[unnamed]"}


def odd_program(build, directory):
    program = directory / "odd"
    run("objcopy", "--strip-debug", "--redefine-sym", f"placeholder={ODD_FUNCTION}",
        build("odd_names.c"), program)
    return program


def folded(text):
    """The count of each stack, which is a tuple of frames from the outermost on."""
    stacks = Counter()
    for line in text.split("\n")[:-1]:
        frames, count = re.fullmatch(r"(.+) ([1-9]\d*)", line).groups()
        assert tuple(frames.split(";")) not in stacks
        stacks[tuple(frames.split(";"))] = int(count)
    return stacks


def samples_in(stacks, *names):
    return sum(count for stack, count in stacks.items() if set(names) <= set(stack))


def record(command, *arguments, **options):
    return command("record", *command.route, *arguments, **options)


def record_folded(command, *arguments, **options):
    return folded(record(command, "--format=folded", *arguments, **options).stdout)


def pprof(directory, *arguments, **options):
    """What `go tool pprof` prints. It keeps its downloads in `directory`."""
    return run("/usr/bin/go", "tool", "pprof", *arguments, env={
        "PATH": "/usr/bin:/bin", "HOME": str(directory), "PPROF_TMPDIR": str(directory)}, **options)


def pprof_totals(directory, source, *arguments):
    """Each function's share with its callees, in percent."""
    table = pprof(directory, "-top", "-nodefraction=0", *arguments, source).stdout
    return {name.removesuffix(" (inline)"): float(share) for share, name in
            re.findall(r"^ *\S+ +\S+% +\S+% +\S+ +(\S+)%  (.+)$", table, re.M)}
