"""The examples of README.md and docs/, as shell scripts that play them.

A fenced block is known by its language:

    sh            commands, one on each line
    console       commands after `$ `, and lines that they print; `...` and numbers match any
    ini, python   a file, whose path is in a comment on its first line
    json, lua     only parsed
    none          a picture, or output whose cause the page does not show
"""
import re
import shlex

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# These build, or need a service manager, so they are only parsed. test_install.py runs the builds.
ELSEWHERE = re.compile(r"(sudo )?(scripts/|bench/|meson |systemctl |apt )")

# What a test cannot wait for, or does not have.
STAND_INS = {
    "--duration 30s": "--duration 200ms",
    "seconds=10": "seconds=1",
    "--on-cpu -o": "--on-cpu --duration 200ms -o",
    "stackpeek top 4008": "echo q | script -qec 'stackpeek top 4008' /dev/null",
    "target_unit = postgresql@15-main.service": "target_executable = /run/postgres",
    "stackpeek show ": "await compgen -G '/var/lib/stackpeek/*.stackpeek'; stackpeek show ",
    "https://debuginfod.example.org": "file:///run/no-debug-files",
}

# With process ids, a network and system folders of its own, a script runs the examples as written.
SET_UP = r"""
set -e
mkdir -p etc/default
cp -a /etc/{alternatives,ld.so.*} etc
printf '%s:x:%s:1::/:\n' root 0 nobody 65534 prometheus 101 www-data 102 postgres 103 >etc/passwd
printf '%s:x:%s:\n' root 0 nogroup 65534 oncall 101 developers 102 >etc/group
mount --bind etc /etc
mount --bind "$INSTALLED" /usr/local
for folder in /run /var/lib /var/cache; do mount -t tmpfs -o mode=755 none $folder; done
ip link set lo up
mkfifo silence ready
exec 9<>ready

sudo() { [[ $1 != -* ]] || shift; "$@"; }
ldconfig() { command ldconfig -X; }
await() { until "$@" >/dev/null 2>&1; do sleep 0.02; done; }
shows() { stackpeek "$1" | grep -q "$2"; }
# spawn PID NAME PROGRAM [ARGUMENT...]
spawn() {
    [ -e "/run/$2" ] || cp "$3" "/run/$2"
    echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
    "/run/$2" "${@:4}" <>silence >&9 &
    read -u 9
}
"""


def blocks(page):
    """Each block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


def commands(language, text):
    if language == "console":
        return re.findall(r"^\$ (.*)", text, re.M)
    return text.splitlines() if language == "sh" else []


def play(command):
    if ELSEWHERE.match(command):
        return f"bash -nc {shlex.quote(command)}"
    if command.partition(" #")[0].rstrip().endswith("&"):
        return f"{{ {command}\n}} 2>daemon.log; await grep 'listening at' daemon.log"
    # `set -e` lets the first command of `a && b` fail.
    return f"{{ {command}\n}} || exit"


def script(page):
    lines = []
    for language, text in blocks(page):
        if language in ("ini", "python"):
            lines.append(f"printf %s {shlex.quote(text)} >{text.split()[1]}")
        lines += map(play, commands(language, text))
    whole = "\n".join(lines)
    for written, played in STAND_INS.items():
        whole = whole.replace(written, played)
    return whole


def shown_output(page):
    """For each line that the page shows as printed, the line and a pattern for it."""
    def pattern(line):
        # Durations, and whether a running thread is paused, depend on the machine.
        parts = re.split(r"\.\.\.|\d+ ms|none paused", line)
        return ".*".join(r"\w+".join(map(re.escape, re.split(r"0x\w+|\d+", part)))
                         for part in parts)

    return [(line, f"^{pattern(line)}$") for language, text in blocks(page) if language == "console"
            for line in text.splitlines() if line.strip(". ") and not line.startswith("$ ")]
