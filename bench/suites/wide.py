"""Programs that nothing was tuned to. It also prints how their stacks end."""
import collections
import json
import os
import signal
import subprocess
import time

from measure import ROOT, Bench, output_of, show_size
from suites.native import alone, names_and_lines, start_java


def compare(bench: Bench, what: str, pid: int) -> None:
    [process] = json.loads(output_of(alone(bench, pid, "--format=json")))["processes"]
    ends = collections.Counter(stack["end"] for stack in process["stacks"]
                               for _ in stack["threads"])
    names_and_lines(bench, f"{what} ({', '.join(f'{n} {end}' for end, n in ends.items())})", pid)


def start_mappings(bench: Bench, libraries: int = 1000) -> int:
    library = bench.compile("tests/targets/mappings.c", "-DLIBRARY", "-shared", "-fPIC")
    library = library.rename(library.with_suffix(".so"))
    program = bench.compile("tests/targets/mappings.c")
    return bench.start([program, library, libraries, 53 * libraries])


def case_mappings(bench: Bench) -> None:
    compare(bench, "1,000 libraries, 60,000 mappings", start_mappings(bench))


def case_few_mappings(bench: Bench) -> None:
    compare(bench, "2 libraries", start_mappings(bench, 2))


def case_java(bench: Bench) -> None:
    compare(bench, "an idle JVM", start_java(bench))
    compare(bench, "a JVM with 1,000 threads", start_java(bench, threads=1000))


def start_rust(bench: Bench, instances: int) -> int:
    """The program is kept in the build directory, since the large one takes a minute to build."""
    program = bench.build / f"large-{instances}"
    if not program.exists():
        calls = "".join(f"serve::<{i}>({i} % 10 == 0);\n" for i in range(instances))
        source = bench.directory / "large.rs"
        source.write_text(f"{(ROOT / 'bench/large.rs').read_text()}fn main() {{{calls} wait() }}")
        output_of(["rustc", "-g", source, "-o", program])
    return bench.start([program])


def case_rust(bench: Bench) -> None:
    for instances in 1, 400:
        pid = start_rust(bench, instances)
        compare(bench, f"a Rust program of {show_size(os.path.getsize(f'/proc/{pid}/exe'))}", pid)


def case_clang(bench: Bench) -> None:
    pid = bench.start(["clang++", "-O2", "-c", ROOT / "tests/targets/queue.cc", "-include", "regex",
                       "-include", "future"], ready=None)
    time.sleep(0.3)
    os.kill(pid, signal.SIGSTOP)  # so that it lasts
    compare(bench, "clang during a compile", pid)


def case_chromium(bench: Bench) -> None:
    pid = bench.start(["chromium", "--headless", "--disable-gpu", "--no-first-run",
                       "--disable-background-networking", "--disable-component-update",
                       "--disable-sync", "--user-data-dir=profile", "--remote-debugging-port=0",
                       *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"], "DevTools")
    time.sleep(2)
    compare(bench, "headless Chromium", pid)
    zygote = output_of(["pgrep", "--oldest", "--parent", pid])
    compare(bench, "Chromium's zygote", int(zygote))


def start_mariadb(bench: Bench, program: object = "/usr/sbin/mariadbd",
                  connections: int = 1000) -> int:
    data, socket = bench.directory / "data", bench.directory / "socket"
    subprocess.run(["mariadb-install-db", "--no-defaults", f"--datadir={data}"], check=True,
                   capture_output=True)
    pid = bench.start([program, "--no-defaults", f"--datadir={data}", "--user=root",
                       "--skip-networking", f"--socket={socket}", "--max-connections=2000"],
                      "ready for connections")
    bench.start(["mariadb-slap", "--no-defaults", f"--socket={socket}", "--create-schema=mysql",
                 f"--concurrency={connections}", "--query=SELECT SLEEP(10000)"], ready=None)
    while len(os.listdir(f"/proc/{pid}/task")) < connections:
        time.sleep(0.1)
    time.sleep(1)
    return pid


def case_mariadb(bench: Bench) -> None:
    compare(bench, "mariadb with 1,000 connections", start_mariadb(bench))


def case_quiet_mariadb(bench: Bench) -> None:
    compare(bench, "mariadb with one connection", start_mariadb(bench, connections=1))
