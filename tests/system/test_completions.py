"""Shell completions, in the shells themselves."""
import os
import pty
import subprocess

import pytest

from harness import ROOT, run, wait_until

FOLDER = ROOT / "packaging/completions"
CASES = [("stackpeek symb", "symbolize"), ("stackpeek 1 --no-sou", "--no-source"),
         ("stackpeek --stop nev", "never"), ("stackpeek record --format flam", "flamegraph")]


@pytest.fixture
def environment(stackpeek, scratch):
    return {"PATH": f"{stackpeek.path.parent}:/usr/bin:/bin", "HOME": str(scratch), "TERM": "vt100"}


@pytest.mark.parametrize("typed, completed", CASES)
@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab(environment, start, scratch, shell, typed, completed):
    ours, theirs = pty.openpty()
    start(shell, {"bash": "--norc", "zsh": "-f"}[shell], "-i", ready=None, env=environment,
          stdin=theirs, stdout=theirs, stderr=subprocess.STDOUT, cwd=scratch)
    set_up = {"bash": f". {FOLDER}/stackpeek.bash",
              "zsh": f"fpath=({FOLDER} $fpath); autoload compinit; compinit -u"}[shell]
    os.write(ours, f"{set_up}; bindkey -e; echo >ready\n".encode())
    wait_until((scratch / "ready").exists)
    os.write(ours, f"{typed}\t\x01echo >line \n".encode())
    line = scratch / "line"
    wait_until(lambda: line.exists() and line.read_text())
    assert line.read_text().split() == typed.split()[:-1] + [completed]
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("typed, completed", CASES)
def test_fish(environment, typed, completed):
    output = run("fish", "-c", f"source {FOLDER}/stackpeek.fish; complete -C '{typed}'",
                 env=environment).stdout
    assert [line.split("\t")[0] for line in output.splitlines()] == [completed]
