"""stackpeek doctor, against processes and users whose gaps are known."""
import re

from harness import USER, run, wait_parked


def lines_about(text, subject):
    """The verdicts on the subject, each with its fix."""
    return re.findall(rf"^(\w+) +{re.escape(str(subject))}: (.*)(?:\n +fix: (.*))?", text, re.M)


def test_the_machine(stackpeek, daemon, scratch):
    text = stackpeek("doctor", "--socket", daemon.socket).stdout
    for subject in "permissions", "Yama", "perf", "BPF", "daemon":
        assert [line[0] for line in lines_about(text, subject)] == ["ok"], text
    text = stackpeek.as_user(USER)("doctor", "--socket", scratch / "none", status=1).stdout
    for subject, fix in ("permissions", "sudo"), ("BPF", "CAP_BPF"), ("daemon", "stackpeekd"):
        [line] = lines_about(text, subject)
        assert line[0] != "ok" and fix in line[2]
    text = stackpeek.as_user(USER, ["sys_ptrace"])("doctor", "--no-daemon").stdout
    assert "CAP_DAC_READ_SEARCH" in lines_about(text, "permissions")[0][2]


def test_a_process_that_may_not_be_read(stackpeek, build, start):
    target = start(build("hangs.c"), "none")
    text = stackpeek.as_user(USER)("doctor", "--no-daemon", target.pid, status=1).stdout
    [line] = lines_about(text, f"process {target.pid}")
    assert line[0] == "FAIL" and "belongs to uid 0" in line[1]


def test_modules(either_way, build, start, scratch):
    def verdicts(program):
        target = start(program, "none")
        wait_parked(target.pid)
        return lines_about(either_way("doctor", *either_way.route, target.pid).stdout, program)

    assert [line[0] for line in verdicts(build("hangs.c"))] == ["ok"]
    [line] = verdicts(build("hangs.c", "-s"))
    assert "names only for what it exports" in line[1] and "-g" in line[2]
    run("objcopy", "--strip-debug", build("hangs.c"), scratch / "named")
    assert verdicts(scratch / "named")[0][1] == "no lines"
    bare = build("hangs.c", "-g0", "-fno-asynchronous-unwind-tables")
    assert "-fasynchronous-unwind-tables" in verdicts(bare)[0][2]


def test_the_package_is_named(stackpeek, start):
    target = start("/bin/sleep", 999, ready=None)
    wait_parked(target.pid)
    text = stackpeek("doctor", "--no-daemon", target.pid).stdout
    assert "apt install coreutils-dbgsym" in lines_about(text, "/usr/bin/sleep")[0][2]
    assert re.search(r"^ok +/\S+/libc.so.6: ", text, re.M)
