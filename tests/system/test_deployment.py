"""The systemd units, the DaemonSet and the recipes, as far as they run without their hosts."""
import http.server
import json
import os
import re
import socket
import subprocess
import threading
import tomllib
import urllib.parse

import pytest
import yaml
from harness import ROOT, USER, run, thread_named, threads, wait_parked, wait_until
from monitoring import TOKEN, Monitor, own_copy
from profiles import folded, record_folded, samples_in

PACKAGING = ROOT / "packaging"
SERVICE = (PACKAGING / "systemd" / "stackpeekd.service.in").read_text()


def setting(key):
    return " ".join(re.findall(rf"^{key}=(.*)$", SERVICE, re.M)).split()


def bounded_by(capabilities):
    names = ",".join("+" + name.lower().removeprefix("cap_") for name in capabilities)
    return ["setpriv", "--no-new-privs", f"--bounding-set=-all,{names}"]


def calls_in(name):
    if not name.startswith("@"):
        return {name}
    members = run("systemd-analyze", "syscall-filter", name).stdout.splitlines()[1:]
    return set().union(*(calls_in(line.strip()) for line in members if "#" not in line and line))


def test_the_units_are_valid_and_hardened(stackpeek, scratch):
    service = scratch / "stackpeekd.service"
    service.write_text(SERVICE.replace("@bindir@", str(stackpeek.path.parent)))
    (scratch / "stackpeekd.socket").write_text(
        (PACKAGING / "systemd" / "stackpeekd.socket").read_text())
    result = run("systemd-analyze", "verify", service, scratch / "stackpeekd.socket")
    assert "stackpeek" not in result.stdout + result.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=49", service)


def test_socket_activation_and_readiness(stackpeek, start, crowd, scratch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as news:
        news.bind(str(scratch / "news"))
        news.settimeout(20)
        daemon = start("systemd-socket-activate", "-l", scratch / "socket", "-E",
                       f"NOTIFY_SOCKET={scratch}/news", stackpeek.path.with_name("stackpeekd"),
                       stderr=subprocess.STDOUT, ready="Listening on")
        assert "3 threads" in stackpeek("--socket", scratch / "socket", crowd(2).pid).stdout
        assert news.recv(100) == b"READY=1"
        daemon.terminate()
        assert news.recv(100) == b"STOPPING=1" and daemon.wait(10) == 0
    assert (scratch / "socket").exists()


@pytest.mark.unsanitized
def test_the_services_capabilities_and_calls_suffice(start_daemon, build, start, scratch):
    program = own_copy(build("hangs.c"), scratch)
    program.parent.chmod(0o755)
    busy = start(program, "mixed", user=USER).pid
    wait_parked(start(program, "cycle", user=USER).pid)
    wait_parked(busy, running=1)
    monitor = Monitor(start_daemon, scratch, f"[service s]\ntarget_executable = {program}\n"
                      "[dumps]\ndirectory = {dumps}\n",
                      prefix=["strace", "-D", "-f", "-qq", "-o", scratch / "calls",
                              *bounded_by(setting("CapabilityBoundingSet"))])
    client = monitor.daemon.client
    process = client.process(busy)
    assert thread_named(process, "spinner")["read_by"] in ("perf", "bpf")
    assert all(thread["end"] == "complete" for thread in threads(process).values())
    assert all(thread["stopped"] for thread in threads(client.process("--freeze", busy)).values())
    assert samples_in(record_folded(client, busy, "--on-cpu", "--duration=1500ms"), "spinner")
    monitor.wait_for("service_dumps_total", 1)
    monitor.daemon.process.terminate()
    assert monitor.daemon.process.wait(10) == 0
    trace = (scratch / "calls").read_text().partition('/stackpeekd", ')[2]
    used = set(re.findall(r"^\d+ +(\w+)\(", trace, re.M))
    assert {"bpf", "ptrace", "perf_event_open"} <= used
    assert used <= set().union(*map(calls_in, setting("SystemCallFilter")))
    assert set(re.findall(r"socket\((\w+)", trace)) <= set(setting("RestrictAddressFamilies"))


def test_the_daemonsets_container(start_daemon, build, start, scratch):
    """Its arguments, configuration and capabilities, with paths and the address made local."""
    config, daemonset = yaml.safe_load_all((PACKAGING / "kubernetes/daemonset.yaml").read_text())
    [container] = daemonset["spec"]["template"]["spec"]["containers"]
    capabilities = container["securityContext"]["capabilities"]["add"]
    assert {"CAP_" + name for name in capabilities} == set(setting("CapabilityBoundingSet"))
    program = own_copy(build("hangs.c"), scratch)
    wait_parked(start(program, "kinds").pid)
    text = config["data"]["stackpeek.conf"].replace("/usr/local/bin/redis-server", str(program))
    text = text.replace("/etc/stackpeek/secret/token", "{token}").replace(
        "/var/lib/stackpeek/dumps", "{dumps}")
    assert container["args"][0:4:2] == ["--config", "--http"]
    monitor = Monitor(lambda *options, **how: start_daemon(*options, *container["args"][4:], **how),
                      scratch, text, prefix=bounded_by(capabilities))
    monitor.get(container["readinessProbe"]["httpGet"]["path"], token=None)
    assert "drinker" in monitor.get("/debug/pprof/threads?format=folded", token=TOKEN)


@pytest.fixture
def run_recipe(stackpeek, daemon):
    environment = {"PATH": f"{stackpeek.path.parent}:/usr/bin:/bin",
                   "STACKPEEK_SOCKET": str(daemon.socket)}
    return lambda name, *arguments: run(PACKAGING / "recipes" / name, *arguments, env=environment)


@pytest.fixture
def named(build, start, scratch):
    program = own_copy(build("split.c"), scratch)
    program = program.rename(program.with_name(f"split{os.getpid()}"))
    return lambda *arguments: start(program, *arguments) and program.name


def test_the_script_for_telegraf(run_recipe, named):
    [block] = tomllib.loads((PACKAGING / "recipes/telegraf.conf").read_text())["inputs"]["exec"]
    name = named("sss", 100000000)
    named("sss", 100000000)

    def rows():
        found = json.loads(run_recipe("stackpeek-telegraf", name).stdout)
        return found if len(found) == 2 else None

    assert [(row.pop("threads"), set(row)) for row in wait_until(rows)] == [
        (2, set(block["tag_keys"]))] * 2


def test_the_script_for_pyroscope(run_recipe, named):
    received = []

    class Ingest(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.extend([self.path, self.rfile.read(int(self.headers["Content-Length"]))])
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Ingest) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        name = named("ccc", 1000)
        run_recipe("push-to-pyroscope", f"http://127.0.0.1:{server.server_port}", name, 1)
    query = dict(urllib.parse.parse_qsl(received[0].removeprefix("/ingest?")))
    assert query["name"] == f"{name}.cpu" and int(query["until"]) > int(query["from"])
    assert samples_in(folded(received[1].decode()), "seventy")
