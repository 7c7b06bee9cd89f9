"""Shell completions, as installed, and as the shells themselves load and offer them."""
import os
import pty
import re
import subprocess

import pytest

from harness import run, thread_file, wait_until

# After this, Tab puts every match on the line.
SET_UP = {
    "bash": ". /usr/share/bash-completion/bash_completion; bind 'TAB: insert-completions'",
    "zsh": "fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); autoload compinit; compinit -u; "
           "bindkey -e; zle -C all complete-word _generic; bindkey '^I' all; "
           "zstyle ':completion:all:*' completer _all_matches _complete; "
           "zstyle ':completion:all:*' insert true"}


@pytest.fixture(params=["bash", "zsh", "fish"])
def offered(request, installed, start, scratch):
    """offered(line) gives the words that the shell offers for the last one."""
    shell = request.param
    where = {"cwd": scratch, "env": {
        "PATH": f"{installed}/bin:/usr/bin:/bin", "HOME": str(scratch), "TERM": "dumb",
        "XDG_DATA_DIRS": str(installed / "share")}}
    if shell == "fish":
        yield lambda typed: {line.split("\t")[0] for line in run(
            "fish", "-c", f"complete -C '{typed}'", **where).stdout.splitlines()}
        return

    ours, theirs = pty.openpty()
    # The prompt shows that the line editor, and no longer the terminal, takes what is typed.
    where["env"]["PS1"] = "<ready>"
    start(shell, {"bash": "--norc", "zsh": "-f"}[shell], "-i", ready=None, stdin=theirs,
          stdout=theirs, stderr=subprocess.STDOUT, **where)
    os.set_blocking(ours, False)
    with open(ours, "r+b", buffering=0) as terminal, open(theirs):
        def enter(keys):
            answer, shown = scratch / "answer", bytearray()
            answer.unlink(missing_ok=True)
            terminal.write(f"{keys} >answer; echo fin''ished\n".encode())
            wait_until(lambda: shown.extend(terminal.read() or b"")
                       or re.search(b"finished.*<ready>", shown, re.S))
            return answer.read_text().split()

        enter(SET_UP[shell])
        yield lambda typed: set(enter(f"{typed}\t\x01echo \x05")[typed.count(" "):])


def test_they_agree_with_the_help(offered, installed):
    for program in "stackpeekd", "stackpeek":
        text = run(installed / "bin" / program, "--help").stdout
        assert offered(f"{program} --") == set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M))
    commands = {word for word in offered("stackpeek ") if not word.isdigit()}
    assert commands == set(re.findall(r"or: +stackpeek (\w+)", text)) >= {"record", "doctor"}
    choices = re.findall(r"^  (--\w+) ([a-z|]+)$", text, re.M)
    assert len(choices) >= 3
    for option, values in choices:
        assert offered(f"stackpeek {option} ") == set(values.split("|"))


def test_values(offered, scratch):
    (scratch / "some.file").touch()
    for before in "stackpeek --core", "stackpeek -o", "stackpeek inspect", "stackpeekd --config":
        assert offered(f"{before} som") == {"some.file"}
    assert offered("stackpeek record --format=flam") == {"--format=flamegraph"}
    assert "NAME" not in offered("stackpeek --thread N")
    assert str(os.getpid()) in offered(f"stackpeek {str(os.getpid())[:-1]}")
    name = thread_file(os.getpid(), os.getpid(), "comm").strip()
    assert name in offered(f"stackpeek --name {name[:-1]}")
