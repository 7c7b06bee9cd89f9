"""Real programs, alone and through the daemon, against eu-stack."""
import signal

from harness import (children, ends, functions, has_chain, thread_state, threads, wait_parked,
                     wait_until)
from oracles import addresses, eu_stack


def assert_equal_to_eu_stack(client, pid, *chain):
    wait_parked(pid)
    process = client.process(pid)
    assert ends(process) == {"complete"} and process["pause_ns"] == 0
    assert has_chain(threads(process)[pid], *chain), functions(threads(process)[pid])
    assert addresses(process) == eu_stack("-p", pid)


def test_redis_under_load(either_way, start, scratch):
    redis = start("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "", cwd=scratch,
                  ready="eady to accept")
    start("redis-benchmark", "-s", "socket", "-l", "-q", "-P", 16, "-t", "set,get,lpush,lpop",
          cwd=scratch, ready=None, stdout=-3)
    wait_until(lambda: "processInputBuffer" in functions(
        threads(either_way.process("--no-source", redis.pid))[redis.pid]))
    for _ in range(100):
        process = either_way.process("--no-source", redis.pid)
        assert ends(process) == {"complete"} and process["pause_ns"] == 0
        assert has_chain(threads(process)[redis.pid], "aeMain", "main")
    redis.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(thread_state(redis.pid, tid) == "T" for tid in threads(process)))
    assert_equal_to_eu_stack(either_way, redis.pid, "aeMain", "main")


def test_nginx(either_way, start, scratch):
    (scratch / "nginx.conf").write_text(
        "daemon off; worker_processes 2; pid pid; error_log stderr; events {}")
    master = start("/usr/sbin/nginx", "-p", scratch, "-c", "nginx.conf", "-e", "stderr",
                   ready=None).pid
    wait_until(lambda: len(children(master)) == 2)
    for worker in children(master):
        assert_equal_to_eu_stack(either_way, worker, "ngx_spawn_process")
    assert_equal_to_eu_stack(either_way, master, "ngx_master_process_cycle", "main")


def test_node(either_way, start):
    pid = start("node", "-e", "setInterval(() => {}, 1e6); console.log('ready')").pid
    assert_equal_to_eu_stack(either_way, pid, "uv_run")


def test_python(either_way, start):
    pid = start("/usr/bin/python3", "-uc", "import threading as t\n"
                "t.Thread(target=t.Event().wait).start(); print('ready'); input()").pid
    assert_equal_to_eu_stack(either_way, pid, "Py_RunMain", "Py_BytesMain")


def test_node_maps_part_of_itself_twice(stackpeek, start):
    """The busy thread meets that second mapping before any other has met the first."""
    pid = start("node", "-e", "console.log('ready'); for (;;);").pid
    wait_parked(pid, running=1)
    for _ in range(5):
        thread = threads(stackpeek.process("--no-source", "--thread", pid, pid))[pid]
        assert thread["end"] == "complete" and "node::Start(int, char**)" in functions(thread)
        assert all(int(frame.get("offset", "0"), 16) < 1 << 30 for frame in thread["frames"])
