"""Many snapshots, and many kills, against targets that count what they notice.

With --long: 100,000 snapshots and 1,000 kills.
"""
import contextlib
import os
import random
import signal
import time

import pytest

from harness import (children, counts_of, thread_file, thread_ids, thread_state, wait_parked,
                     wait_until)
from wire import Connection, messages

pytestmark = pytest.mark.unsanitized
ROLES = ["paced", "pipe", "socket", "timer", "signals", "churn"]


def sizes(short, long):
    return pytest.mark.parametrize("count", [short, pytest.param(long, marks=pytest.mark.long)])


def assert_nothing_lost(witness):
    """Also that every kind of work goes on, so that no thread was left stopped."""
    before = counts_of(witness)
    wait_until(lambda: all(now > before[key] for key, now in counts_of(witness).items()
                           if key in ("writes", "received", "threads_ended")))
    for tid in thread_ids(witness.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            wait_until(lambda: thread_state(witness.pid, tid) not in "tT")
    seen = counts_of(witness)
    assert (seen["bad_words"], seen["out_of_turn"]) == (0, 0)
    return seen


def footprint(daemon):
    """Kilobytes and descriptors, of the daemon and its worker."""
    pids = [daemon.pid, *(pid for pid in children(daemon.pid)
                          if "work" in thread_file(pid, pid, "comm"))]
    return (sum(int(thread_file(pid, pid, "status").split("RssAnon:")[1].split()[0])
                for pid in pids),
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))


@sizes(3000, 100000)
def test_snapshots_do_no_harm(daemon, build, start, stalled_for, count):
    gentle, frozen = (start(build("witness.c"), *ROLES) for _ in range(2))
    connection, levels = Connection(daemon.socket), []
    for i in range(count):
        if i % 10 == 0:
            connection.snapshot(frozen.pid, stop=messages().SnapshotRequest.STOP_FREEZE)
        elif i % 50 == 1:
            passing = start(build("layers.c"))
            connection.snapshot(passing.pid)
            passing.kill()
            passing.communicate()
        else:
            assert len(connection.snapshot(gentle.pid).threads) >= 9
        if i + 1 in (count // 4, count):
            wait_until(lambda: len(children(daemon.pid)) == 3)
            for helper in daemon.pid, *children(daemon.pid):
                wait_parked(helper)
            levels.append(footprint(daemon))
    seen = assert_nothing_lost(gentle)
    print(seen, assert_nothing_lost(frozen), levels)
    assert (seen["interrupted"], seen["short_writes"]) == (0, 0)
    assert seen["latest_tick_ms"] < 100 + 1000 * stalled_for()
    assert levels[1][0] < levels[0][0] * 1.1 + 2000 and levels[1][1] == levels[0][1]


def family(pid):
    """The process and its descendants, as descriptors that cannot come to mean another."""
    try:
        return [os.pidfd_open(pid)] + [fd for child in children(pid) for fd in family(child)]
    except OSError:  # it has gone, which each kernel reports in its own way
        return []


@sizes(100, 1000)
def test_being_killed_does_no_harm(stackpeek, start_daemon, denying, build, start, count):
    witness, chance = start(build("witness.c"), *ROLES), random.Random(1)
    no_perf = denying("bpf", "perf_event_open")
    daemon, kills = start_daemon(prefix=no_perf), 0
    while kills < count:
        route = chance.choice([("--no-daemon",), daemon.client.route])
        mode = chance.choice(["--stop=auto", "--stop=always", "--freeze"])
        client = start(*no_perf, stackpeek.path, *route, "--no-source", mode, witness.pid,
                       ready=None, stdout=-3, stderr=-3)
        time.sleep(chance.random() / 100)
        victims = family(client.pid) + (family(daemon.pid) if len(route) > 1 else [])
        if victims and client.poll() is None:
            try:
                signal.pidfd_send_signal(chance.choice(victims), signal.SIGKILL)
                kills += 1
            except ProcessLookupError:
                pass
        for victim in victims:
            os.close(victim)
        with client:
            client.wait(30)
        if daemon.process.poll() is not None:
            daemon = start_daemon(prefix=no_perf)
    print(assert_nothing_lost(witness))
