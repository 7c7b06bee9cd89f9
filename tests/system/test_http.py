"""The daemon's HTTP pages, read by Prometheus and by pprof."""
import json
import re
import shutil
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
from harness import ROOT, USER, run, wait_parked, wait_until
from monitoring import TOKEN, Monitor, own_copy
from profiles import folded, pprof, pprof_totals, samples_in


@pytest.fixture
def program(build, scratch):
    return own_copy(build("split.c"), scratch)


@pytest.fixture
def config(program):
    return f"""[service split]
               target_executable = {program}
               token_file = {{token}}
               [service closed]
               target_unit = none-such-{program.parent.name}\n"""


@pytest.fixture
def monitor(start_daemon, scratch, config):
    return Monitor(start_daemon, scratch, config)


def test_http_is_off_unless_asked_for(daemon):
    assert f"pid={daemon.pid}," not in run("ss", "-Hltnp").stdout


@pytest.mark.unsanitized
def test_prometheus_scrapes_and_alerts(start_daemon, build, start, scratch):
    program = own_copy(build("hangs.c"), scratch)
    wait_parked(start(program, "cycle").pid)
    monitor = Monitor(start_daemon, scratch, f"[service web]\ntarget_executable = {program}\n")
    assert monitor.get("/healthz", token=None) == "ok\n"
    checked = run("promtool", "check", "metrics", input=monitor.get("/metrics", token=None))
    assert checked.stdout + checked.stderr == ""
    recipes = shutil.copytree(ROOT / "packaging" / "recipes", scratch / "recipes")
    recipe = recipes / "prometheus.yml"
    recipe.write_text("global: {evaluation_interval: 1s}\n" + recipe.read_text().replace(
        "127.0.0.1:9476", monitor.address).replace("15s", "1s"))
    server = start("prometheus", f"--config.file={recipe}", f"--storage.tsdb.path={scratch}/data",
                   "--web.listen-address=127.0.0.1:0", stderr=subprocess.STDOUT,
                   ready="ready to receive")
    address = re.search(rf"(127.0.0.1:\d+) .*pid={server.pid},", run("ss", "-Hltnp").stdout)[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(text):
        with opener.open(f"http://{address}/api/v1/query?query={urllib.parse.quote(text)}") as page:
            return [float(series["value"][1]) for series in json.load(page)["data"]["result"]]

    wait_until(lambda: query('ALERTS{alertname="Deadlock",alertstate="firing",service="web"}'), 60)
    wait_until(lambda: query("up") == [1])
    assert query('stackpeek_service_threads{service="web",state="sleeping"}') == [4]
    assert query('stackpeek_service_stuck_threads{reason="deadlock"}') == [2]


def test_pprof_reads_the_urls(monitor, program, start, scratch, stalled_for):
    start(program, "csc", 5000, user=USER)
    base = f"http://any:{TOKEN}@{monitor.address}/debug/pprof"
    cpu = pprof_totals(scratch, f"{base}/profile?service=split&seconds=1&rate=2000")
    wall = pprof_totals(scratch, f"{base}/wall?service=split&rate=1000", "-seconds=1")
    slack = 100 * stalled_for()
    assert cpu["seventy"] > 70 - slack and cpu["ten"] + slack > cpu.get("twenty", 0)
    assert "main" not in cpu
    # The last sample of a running thread may come too late for its stack.
    assert (wall["main"], wall["work"]) == pytest.approx((50, 50), abs=1 + slack)
    assert wall["twenty"] > 5 - slack
    assert pprof_totals(scratch, f"{base}/threads?service=split")["main"] == 50
    refused = pprof(scratch, "-top", f"http://{monitor.address}/debug/pprof/threads?service=split",
                    status=None)
    assert refused.returncode and "this needs the service's token" in refused.stderr


def test_stacks_need_the_token_and_a_named_service(monitor, program, start):
    pid = start(program, "sss", 100000).pid
    wait_parked(pid)
    page = "/debug/pprof/threads?format=json&service="
    for token in None, "wrong", TOKEN[:-1], TOKEN + "x":
        assert "splitter" not in monitor.get(page + "split", 401, token=token)
    monitor.get(page + "closed", 403)
    monitor.get(page + "other", 404)
    monitor.get(f"/debug/pprof/threads?pid={pid}", 404)
    shown = monitor.get(page + "split")
    assert [process["pid"] for process in json.loads(shown)["processes"]] == [pid]
    assert '"splitter"' in shown and '"address"' not in shown and '"start"' not in shown
    assert f"allowed 127.0.0.1 process {pid} by the token" in monitor.daemon.log()
    assert TOKEN not in monitor.daemon.log() + monitor.get("/metrics")
    monitor.token.write_text("another-" + TOKEN)
    monitor.get(page + "split", 401)
    monitor.get(page + "split", token="another-" + TOKEN)


def test_a_service_outlasts_its_processes(monitor, program, start):
    page = "/debug/pprof/goroutine?service=split&format=folded"
    for count in 1, 3:
        assert "no process" in monitor.get(page, 503)
        targets = [start(program, "sss", 100000) for _ in range(count)]
        assert samples_in(folded(monitor.get(page)), "main") == count
        monitor.wait_for("service_threads", 2 * count, service="split")
        for target in targets:
            target.kill()
        monitor.wait_for("service_processes", 0, service="split")


def test_a_reload_applies_to_a_recording_under_way(monitor, config, program, start):
    start(program, "sss", 100000)
    monitor.reload(config.replace("token_file", "allow = addresses\ntoken_file"))
    assert '"address"' in monitor.get("/debug/pprof/threads?service=split&format=json")
    connection = monitor.ask("/debug/fgprof?service=split&seconds=600")
    monitor.wait_for("recordings", 1)
    monitor.reload("[service split]\nnonsense = 1\n")
    assert monitor.metric("config_last_reload_successful") == 0 and monitor.metric("recordings")
    monitor.reload(config.replace("token_file", "# "))
    monitor.wait_for("recordings", 0)
    connection.close()


def test_a_caller_that_leaves_ends_its_recording(monitor, program, start):
    start(program, "sss", 100000)
    connections = [monitor.ask("/debug/pprof/wall?service=split&seconds=600") for _ in range(3)]
    monitor.wait_for("recordings", 3)
    connections.pop().close()
    monitor.wait_for("recordings", 2)
    monitor.daemon.process.terminate()
    assert monitor.daemon.process.wait(10) == 0


def test_bad_requests(monitor, program, start):
    start(program, "sss", 100000)
    for query in "seconds=0", "seconds=1x", "seconds=3601", "rate=-1", "format=svg", "a":
        monitor.get(f"/debug/pprof/wall?service=split&{query}", 400)
    monitor.get("/nothing", 404)
    monitor.get("/metrics", 501, method="POST")
    assert monitor.get("/metrics", method="HEAD") == ""
    host, port = monitor.address.split(":")
    stalled = [socket.create_connection((host, int(port))) for _ in range(50)]
    stalled[0].sendall(b"GET /metrics HT")
    stalled[1].sendall(b"\0\xff nonsense\r\n\r\n")
    assert b"400" in stalled[1].recv(100)
    monitor.get("/healthz")
    for connection in stalled:
        connection.close()


@pytest.mark.parametrize("lines, message", [
    ("[service]", ":1: a service needs a name"),
    ('[service a"b]', ":1: a service needs a name"),
    ("[service a]", ":1: this service has no process"),
    ("[service a]\ntarget_unit = a\n[service a]", ":3: there is a [service a] already"),
    ("[service a]\nstuck_after = soon", ":2: stuck_after takes a duration"),
    ("[service a]\ndump_on = hang", ':2: "hang" is none of deadlock'),
    ("[service a]\ndump_on = cpu", "needs cpu_percent"),
    ("[service a]\ntarget_unit = a\ndump_on = lock", "dump_on, which needs a [dumps] section"),
    ("[service a]\ntoken_file = {open}", "anyone may open it"),
    ("[service a]\ntoken_file = {short}", "one word of 16 to 512 characters"),
    ("[dumps]\nlimit = 1M", ":1: [dumps] needs a directory"),
    ("[dumps]\nlimit = lots", ":2: limit takes a size"),
    ("[dumps]\ndirectory = {scratch}", "no other may write there"),
])
def test_mistakes_in_the_configuration(stackpeek, scratch, lines, message):
    (scratch / "open").write_text(TOKEN)
    (scratch / "open").chmod(0o644)
    (scratch / "short").write_text("secret")
    (scratch / "short").chmod(0o600)
    (scratch / "conf").write_text(
        lines.format(scratch=scratch, open=scratch / "open", short=scratch / "short"))
    assert message in run(stackpeek.path.with_name("stackpeekd"), "--socket", scratch / "socket",
                          "--config", scratch / "conf", status=1).stderr


def test_a_bad_address(stackpeek, monitor, scratch):
    command = stackpeek.path.with_name("stackpeekd"), "--socket", scratch / "socket", "--http"
    assert "takes HOST:PORT" in run(*command, "9476", status=2).stderr
    assert "already in use" in run(*command, monitor.address, status=1).stderr
    assert not (scratch / "socket").exists()
