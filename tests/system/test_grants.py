"""Who gets what from a daemon."""
import json
import os
import re
import shutil
import signal

import pytest

from harness import (OTHER_USER, USER, as_user, children, ends, has_chain, read_line, run,
                     thread_file, threads, wait_parked, wait_until)
from wire import Connection, error_of, request

AGENT, GROUP, STRANGER = 61010, 61020, 61030
BY_USER = f"[grant agent]\nuser = {AGENT}\ntarget_user = {USER}\n"


@pytest.fixture
def granting(start_daemon, scratch):
    def start(text):
        (scratch / "config").write_text(text)
        return start_daemon("--config", scratch / "config")
    return start


def refusal(client, *arguments):
    result = client.snap(*arguments, status=1)
    assert not result.stdout and "permission denied" in result.stderr
    return result.stderr


def copy_of(program, path, owner=0, mode=0o755):
    shutil.copy(program, path)
    os.chown(path, owner, owner)
    path.chmod(mode)
    return path


def test_by_default_only_root_and_its_own_user(start_daemon, crowd):
    pid = crowd(1, user=USER).pid
    daemon = start_daemon(user=USER)
    assert daemon.client.process(pid) and daemon.client.as_user(USER).process(pid)
    assert f"you are uid {STRANGER}" in refusal(daemon.client.as_user(STRANGER), pid)
    assert "you are uid" in refusal(start_daemon().client.as_user(USER), pid)
    assert re.findall(r"(allowed|refused) uid (\d+)", daemon.log()) == [
        ("allowed", "0"), ("allowed", str(USER)), ("refused", str(STRANGER))]


def test_table(granting, build, start, scratch):
    program = build("layers.c")
    listed = copy_of(program, scratch / "listed one")
    targets = {name: start(command, user=user).pid for name, command, user in [
        ("user", program, USER), ("other_user", program, OTHER_USER), ("root", program, None),
        ("agents_own", program, AGENT), ("listed", listed, OTHER_USER),
        ("listed_as_prefix", copy_of(program, scratch / "listed one2"), OTHER_USER),
        ("setuid", copy_of(program, scratch / "setuid", 0, 0o4755), USER),
        ("setgid", copy_of(program, scratch / "setgid", 0, 0o2755), USER),
        ("setuid_to_user", copy_of(program, scratch / "to_user", USER, 0o4755), OTHER_USER)]}
    daemon = granting(f"{BY_USER}[grant ops]\ngroup = {GROUP}\ntarget_executable = {listed}\n")
    client = daemon.client
    for caller, visible in [
            (client, set(targets)),
            (client.as_user(AGENT), {"user"}),
            (client.as_user(STRANGER), set()),
            (client.as_user(USER), set()),
            (client.as_user(GROUP), {"listed"}),
            (client.as_user(STRANGER, groups=[5, GROUP]), {"listed"}),
            (client.as_user(AGENT, groups=[GROUP]), {"user", "listed"}),
            (client.as_user(STRANGER, caps=["sys_ptrace"]), set()),
            (client.under("unshare", "--pid", "--fork"), set()),
            (client.under("unshare", "--map-root-user"), set()),
            (client.as_user(STRANGER).under("unshare", "--map-root-user"), set()),
            (client.as_user(STRANGER).under("unshare", f"--map-user={AGENT}"), set()),
            (client.as_user(AGENT).under("unshare", "--map-root-user"), {"user"})]:
        answer = caller.json(*targets.values(), status=int(visible != set(targets)))
        seen = {process["pid"] for process in answer["processes"]}
        assert seen == {targets[name] for name in visible}, caller.prefix
        assert all("permission denied" in error["message"] for error in answer["errors"])
    assert f"process {targets['listed']} by [grant ops]" in daemon.log()
    assert re.search(rf"refused uid {AGENT} \(pid \d+\) process {targets['setuid']}", daemon.log())


@pytest.mark.parametrize("key", ["target_cgroup", "target_unit"])
def test_by_cgroup_and_unit(cgroup, granting, build, start, key):
    inside = {path: start(*cgroup(path), build("layers.c")).pid for path in [
        "web.service", "web.service/worker", "web.service2", "other.service/web.service"]}
    value = "web" if key == "target_unit" else f"/{cgroup.top.name}/web.service/"
    agent = granting(f"[grant web]\nuser = {AGENT}\n{key} = {value}\n").client.as_user(AGENT)
    assert [process["pid"] for process in agent.json(*inside.values(), status=1)["processes"]] == \
        [inside["web.service"], inside["web.service/worker"]]


def test_a_grant_gives_stacks_and_no_more(granting, crowd, scratch):
    pid = crowd(5, user=USER).pid
    daemon = granting(BY_USER)
    agent, whole = daemon.client.as_user(AGENT), daemon.client.process(pid)
    process = agent.process(pid)
    for tid, thread in threads(whole).items():
        assert threads(process)[tid]["state"] == "sleeping"
        assert threads(process)[tid]["frames"] == [
            {key: value for key, value in frame.items() if key != "address"}
            for frame in thread["frames"]]
    for text in json.dumps(process), agent.snap(pid).stdout:
        assert not re.search("0x[0-9a-f]{9}", text) and str(scratch.parent) not in text
    on_the_wire = str(Connection(daemon.socket, AGENT).snapshot(pid))
    assert not [number for number in re.findall(r"(?<!time_unix_ns): (\d{11,})", on_the_wire)]
    for option, words in [("--freeze", "allow = freeze"), ("--stop=always", "allow = freeze"),
                          ("--engine=libunwind", "allow = engine"),
                          ("--debug-dir=/etc", "name files")]:
        assert words in refusal(agent, option, pid)


def test_a_grant_hides_what_waits_reveal(granting, build, start):
    pids = [start(build("hangs.c"), scene, user=USER).pid for scene in ("cycle", "kinds", "vfork")]
    for pid in pids:
        wait_parked(pid)
    daemon = granting(BY_USER)
    whole, seen = (json.dumps(client.json(*pids))
                   for client in (daemon.client, daemon.client.as_user(AGENT)))
    for secret in '"address"', "pipe:[", "127.0.0.1", "kernel_frames", "owner_name", "duration_ns":
        assert secret in whole and secret not in seen
    assert '"deadlocks"' in seen


def test_a_grant_can_allow_more(granting, crowd):
    pid = crowd(1, user=USER).pid
    agent = granting(BY_USER + "allow = addresses, freeze\nallow = engine").client.as_user(AGENT)
    process = agent.process("--freeze", "--engine=libunwind", pid)
    assert process["pause_ns"] and "address" in process["stacks"][0]["frames"][0]


def test_a_name_finds_only_what_is_granted(granting, build, start, scratch):
    program = copy_of(build("layers.c"), scratch / scratch.name)
    agent = granting(BY_USER).client.as_user(AGENT)
    start(program, user=OTHER_USER)
    assert "no process is named" in agent.snap("--name", program.name, status=1).stderr
    pid = start(program, user=USER).pid
    assert agent.process("--name", program.name)["pid"] == pid


def test_the_client_sees_for_itself_what_a_default_daemon_refuses(stackpeek, start_daemon, crowd,
                                                                  scratch):
    (scratch / "config").write_text(BY_USER)
    start_daemon("--config", scratch / "config", socket=scratch / "stackpeek.sock")
    agent = stackpeek.under("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /run && exec "$@"',
                            "-", "env", f"XDG_RUNTIME_DIR={scratch}").as_user(AGENT)
    pids = [crowd(1, user=user).pid for user in (USER, AGENT, OTHER_USER)]
    answer = json.loads(agent("--format=json", *pids, status=1).stdout)
    assert [process["pid"] for process in answer["processes"]] == pids[:2]
    assert [error["pid"] for error in answer["errors"]] == pids[2:]


def test_a_reused_pid_is_judged_afresh(stackpeek, build, scratch):
    (scratch / "config").write_text(BY_USER)
    user, agent = (" ".join(as_user(uid)) for uid in (USER, AGENT))
    ask = f"{agent} {stackpeek.path} --socket socket 500"
    result = run("unshare", "--pid", "--fork", "--mount-proc", "bash", "-c", f"""
        coproc {stackpeek.path}d --socket socket --config config 2>&1
        read -u ${{COPROC[0]}}
        mkfifo -m 666 ready
        echo 499 >/proc/sys/kernel/ns_last_pid; {user} {build("layers.c")} >ready &
        read <ready; {ask}; kill 500; wait 500
        echo 499 >/proc/sys/kernel/ns_last_pid; {build("queue.cc")} >ready &
        read <ready; {ask}""", cwd=scratch, status=1)
    assert "(layers)" in result.stdout and "queue" not in result.stdout
    assert "process 500: permission denied" in result.stderr


def test_exec_of_a_setuid_program_during_the_request(granting, build, start, scratch):
    secret = copy_of(build("layers.c"), scratch / "secret", 0, 0o4755)
    target = start("sh", "-c", f"echo ready; read line; exec {secret}", user=USER)
    daemon = granting(BY_USER)
    connection = Connection(daemon.socket, AGENT)
    connection.snapshot(target.pid)
    [worker] = [pid for pid in children(daemon.pid) if "work" in thread_file(pid, pid, "comm")]
    os.kill(worker, signal.SIGSTOP)
    connection.send(request(snapshot={"pids": [target.pid]}))
    wait_until(lambda: daemon.log().count("allowed") == 2)
    target.stdin.write(b"\n")
    read_line(target)
    wait_parked(target.pid)
    os.kill(worker, signal.SIGCONT)
    responses = connection.answer()
    assert error_of(responses)[0] == "PERMISSION" and "recurse" not in str(responses)
    assert any(has_chain(stack, "recurse", "run")
               for stack in daemon.client.process(target.pid)["stacks"])


def test_one_user_cannot_starve_another(granting, crowd):
    pid = crowd(1000, user=USER).pid
    daemon = granting(BY_USER + f"user = {STRANGER}\n")
    greedy = [Connection(daemon.socket, STRANGER) for _ in range(70)]
    for connection in greedy:
        connection.send(b"".join(request(id, timeout_ms=60000, snapshot={"pids": [pid]})
                                 for id in range(1, 65)))
    wait_until(lambda: f"allowed uid {STRANGER}" in daemon.log())
    for _ in range(3):
        assert ends(daemon.client.as_user(AGENT).process(pid)) == {"complete"}
    assert daemon.log().count(f"allowed uid {STRANGER}") < 2000, "of 4,096 that came first"
    assert any("too many unanswered" in connection.receive().error.message
               for connection in reversed(greedy))


def test_one_user_cannot_take_all_connections(start_daemon, scratch, crowd):
    (scratch / "config").write_text(BY_USER)
    daemon = start_daemon("--config", scratch / "config", prefix=["prlimit", "--nofile=200"])
    held = [Connection(daemon.socket, AGENT) for _ in range(51)]
    code, message = error_of(held[-1].answer())
    assert code == "LIMIT" and "too many connections" in message
    assert daemon.client.process(crowd(1).pid)


def test_a_user_who_hoards_memory_is_dropped(granting, crowd):
    daemon = granting(BY_USER)
    held = [Connection(daemon.socket, AGENT) for _ in range(270)]
    for connection in held:
        try:
            connection.send(b"\0\x10\0\0" + bytes(1048000))
        except ConnectionError:
            pass
    wait_until(lambda: f"dropped a connection of uid {AGENT}" in daemon.log())
    assert daemon.client.process(crowd(1).pid)


def test_a_reload_with_a_mistake_keeps_the_old_rules(granting, crowd, scratch):
    pid = crowd(1, user=USER).pid
    daemon = granting(BY_USER)
    connection = Connection(daemon.socket, AGENT)

    def reload(text, words):
        (scratch / "config").write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: words in daemon.log())

    reload("[grant agent]\nusr = 1\n", "config:2: unknown key usr")
    assert connection.snapshot(pid).pid == pid
    reload("", "reloaded")
    assert error_of(connection.ask(snapshot={"pids": [pid]}))[0] == "PERMISSION"


@pytest.mark.parametrize("text, words", [
    ("user = 1", ":1: user stands outside"),
    ("\n[grants x]", ":2: unknown kind of section"),
    ("[grant]", ":1: a grant needs a name"),
    ("[grant x", ":1: a section begins"),
    ("[grant x] user = 1", ":1: a section begins"),
    ("[grant x]\nuser 1\n", ":2: expected KEY = VALUE"),
    ("[grant x]\r\nuser =\r\n", ":2: user has no value"),
    ("[grant x]\nuser = no-such-one", ':2: there is no user "no-such-one"'),
    ("[grant x]\ngroup = -1", ":2: there is no group"),
    ("[grant x]\ntarget_executable = /opt/*", ':2: "/opt/*" is a pattern'),
    ("[grant x]\nallow = files", ':2: "files" is none of stacks, addresses'),
    ("[grant x]\ntarget_executable = nginx", ':2: "nginx" is not an absolute path'),
    ("[grant x]\nuser = " + "1," * 200, ":2: the line is over"),
    ("[grant x]\nuser = 1\n[grant y]", ":1: this grant covers no process"),
    (BY_USER + "[grant y]\n", ":4: this grant is for nobody"),
    (BY_USER.encode("utf-16").decode("latin-1"), "UTF-16"),
])
def test_a_mistake_is_refused_with_its_line(stackpeek, scratch, text, words):
    (scratch / "config").write_bytes(text.encode("latin-1"))
    assert words in run(f"{stackpeek.path}d", "--socket", scratch / "socket", "--config",
                        scratch / "config", status=1).stderr
    assert not (scratch / "socket").exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_people_type_it(granting, crowd, newline):
    daemon = granting(newline.join([
        "\ufeff# " + "why " * 100, "", " [ Grant  the agent ] ; ours", f"\tUSER={AGENT} # it",
        f"    Target-User : root , {USER},  ", "  allow = Addresses"]))
    process = daemon.client.as_user(AGENT).process(crowd(1, user=USER).pid)
    assert "start" in process["modules"][0] and "[grant the agent]" in daemon.log()
