"""stackpeek top, in tmux."""
import re
import shlex

import pytest
from harness import run, wait_until
from profiles import ODD_FUNCTION_SHOWN, ODD_THREADS_SHOWN, odd_program


class Terminal:
    def __init__(self, start, socket, *command):
        self.socket = socket
        start("tmux", "-S", socket, "-f", "/dev/null", "-D", ready=None)
        wait_until(socket.exists)
        self("new-session", "-d", "-x", 120, "-y", 30,
             f"{shlex.join(map(str, command))}; echo status $?; exec cat")

    def __call__(self, *command):
        return run("tmux", "-S", self.socket, *command).stdout

    def shows(self, pattern):
        return wait_until(lambda: re.search(pattern, self("capture-pane", "-p"), re.M))


@pytest.fixture
def top(stackpeek, start, scratch):
    return lambda *arguments: Terminal(start, scratch / "tmux", stackpeek.path, "top",
                                       "--no-daemon", *arguments)


def test_the_views_and_keys(top, build, start):
    terminal = top(start(build("split.c"), "css", 3000).pid, "--rate=500")
    terminal.shows(r"^split: \d{4} samples of wall-clock time")
    terminal.shows(r"^ (49|50)\.\d% +\S+ +\S*read \(libc")
    terminal("send-keys", "s", "r")
    terminal.shows(r"running only\n.*TOTAL\*(.*\n)+ +\S+ +[6-9]\d\.\d% +seventy \(split\)")
    terminal("send-keys", "r", "t")
    terminal.shows(r"RUNNING.*\n *\d+ +splitter +[5-9]\d\.\d%.*\n"
                   r" *\d+ +split +0\.0% +100\.0% .*main")
    terminal("send-keys", "t", " ")
    frozen = terminal.shows(r"^.*; paused$")[0]
    terminal("resize-window", "-x", 100, "-y", 8)
    first = terminal.shows(r"FUNCTION\n(.+)\n(?:.+\n){4}q quit")[1]
    terminal("send-keys", "Down")
    terminal.shows(rf"^{re.escape(frozen)}\n.*FUNCTION\n(?!{re.escape(first)})")
    terminal("send-keys", "q")
    terminal.shows(r"\Astatus 0$")


def test_odd_names_and_the_targets_exit(top, build, start, scratch):
    target = start(odd_program(build, scratch))
    terminal = top(target.pid)
    terminal.shows(re.escape(ODD_FUNCTION_SHOWN))
    terminal("send-keys", "t")
    for name in ODD_THREADS_SHOWN:
        terminal.shows(re.escape(name))
    target.kill()
    terminal.shows("the process has exited\nstatus 0")


def test_a_dumb_terminal(stackpeek, start, scratch):
    Terminal(start, scratch / "tmux", "env", "TERM=dumb", stackpeek.path, "top", "--no-daemon",
             4194305).shows(r'"dumb" that TERM names cannot move its cursor(.*\n)+status 1')


def test_it_says_why_it_cannot_run(top, stackpeek):
    top(4194305).shows("no such process\nstatus 1")
    assert "needs a terminal" in stackpeek("top", 4194305, status=2).stderr
