"""Go toolchains, and the comparison of a snapshot with the runtime's own traceback."""
import functools
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, TARGETS, run

CACHE = Path("/var/cache/stackpeek-tests")
DEBIAN = "debian"
CONDA = (ROOT / "scripts" / "packages" / "go.txt").read_text().split()


def available(*minors):
    """Debian's Go, and these or all of the others, which only CI insists on."""
    wanted = [int(re.search(r"=1\.(\d+)", package)[1]) for package in CONDA]
    return [DEBIAN] + [minor for minor in wanted if minor in (minors or wanted) and (
        os.environ.get("CI") == "true" or (CACHE / f"go-1.{minor}").exists())]


def with_go(*minors, long=()):
    """Runs a test with each of those as its `go`, and under --long with some more."""
    return pytest.mark.parametrize("go", [
        pytest.param(version, marks=[pytest.mark.long] * (version in long))
        for version in available(*minors, *long)], indirect=True)


class Toolchain:
    def __init__(self, version, directory):
        self.directory = directory / f"go-{version}"
        shutil.copytree(TARGETS / "go", self.directory)
        root = Path("/usr/lib/go") if version == DEBIAN else CACHE / f"go-1.{version}" / "go"
        self.command = root / "bin" / "go"
        self.environment = {
            "PATH": "/usr/bin:/bin", "GOROOT": str(root), "GO111MODULE": "off", "CC": "gcc",
            "GOPATH": str(self.directory / "path"), "GOCACHE": str(CACHE / "go-build"),
            "GOTOOLCHAIN": "local", "GOPROXY": "off", "HOME": str(self.directory)}
        self.minor = int(re.search(r"go1\.(\d+)", self("version").stdout)[1])

    def __call__(self, *arguments, cgo=False, **options):
        return run(self.command, *arguments, timeout=600, **options,
                   env={**self.environment, "CGO_ENABLED": str(int(cgo))})

    def build(self, name, *flags, link="-s -w", cgo=False):
        """Builds a directory of tests/targets/go, stripped unless `link` says otherwise."""
        program = self.directory / f"{name}-{abs(hash((flags, link, cgo))):x}" / name
        if not program.exists():
            self("build", *flags, f"-ldflags={link}", "-o", program, ".", cgo=cgo,
                 cwd=self.directory / name)
        return program


toolchain = functools.cache(Toolchain)


def goroutines(process):
    """Each goroutine's JSON by its id, with its stack's "frames" and "end" added."""
    found = [{**goroutine, "frames": stack["frames"], "end": stack["end"]}
             for stack in process["stacks"] for goroutine in stack.get("goroutines", [])]
    by_id = {goroutine["id"]: goroutine for goroutine in found}
    assert len(by_id) == len(found)
    return by_id


def goroutine_in(process, function):
    [found] = [goroutine for goroutine in goroutines(process).values()
               if any(frame.get("function") == function for frame in goroutine["frames"])]
    return found


def ask_for_traceback(program):
    """Of a program that answers as targets/go/zoo does."""
    program.stdin.write(b"\n")
    text = b""
    while not text.endswith(b"\nend\n"):
        chunk = os.read(program.stdout.fileno(), 1 << 20)
        assert chunk, "the program has ended"
        text += chunk
    return text.decode()


def parse_traceback(text):
    """By id: "status" as a list, "frames" and "creator" as (function, file, line), "parent"."""
    found = {}
    for number, status, body in re.findall(r"^goroutine (\d+) \[(.*)\]:\n((?:.+\n)*)", text, re.M):
        goroutine = {"status": status.split(", "), "frames": [],
                     "is_cut": body.count("\n\t") > 90}
        body = body.partition("\n...")[0] + "\n"
        for call, file, line in re.findall(r"^(.+)\n\t(.+):(\d+)(?: .*)?$", body, re.M):
            if creator := re.fullmatch(r"created by (.+?)(?: in goroutine (\d+))?", call):
                goroutine["creator"] = creator[1], file, int(line)
                goroutine["parent"] = creator[2] and int(creator[2])
            else:
                function = call[:call.rindex("(")]
                function = "runtime.gopanic" if function == "panic" else function
                goroutine["frames"].append((function, file, int(line)))
        found[int(number)] = goroutine
    return found


def place(frame):
    return frame.get("function"), frame.get("file"), frame.get("line")


def as_go_prints(goroutine):
    return [place(frame) for frame in goroutine["frames"] if frame.get("kind") == "go"]
