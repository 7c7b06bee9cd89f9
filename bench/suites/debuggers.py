"""The library, the daemon's unwinding and the debug adapter."""
import json
import os
import subprocess
import time
from typing import Any

from measure import ROOT, Bench, Command, median_of, output_of, report, time_command, words

DEPTH = 32


def crowd(bench: Bench, threads: int) -> int:
    pid = bench.start([bench.compile("tests/targets/crowd.c"), threads, DEPTH, "gauge"])
    time.sleep(0.2)
    return pid


def library_flags(bench: Bench) -> list[str]:
    library = bench.build.resolve() / "lib" / "api"
    return [f"-I{ROOT}/lib/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lstackpeek"]


def case_unwind(bench: Bench) -> None:
    loop = bench.compile(
        "bench/unwind-loop.c", f"{bench.build}/proto/stackpeek.pb-c.c", f"-I{bench.build}",
        f"-I{bench.build}/proto", *library_flags(bench), "-lprotobuf-c", "-lunwind-ptrace",
        "-lunwind-generic")
    tid = max(map(int, os.listdir(f"/proc/{crowd(bench, 8)}/task")))
    processors = os.sched_getaffinity(0)
    for where, allowed in ("", processors), (", all on one core", {min(processors)}):
        os.sched_setaffinity(0, allowed)
        lines = output_of([loop, tid, bench.daemon()]).splitlines()
        took = {line.split()[0]: float(line.split()[1]) for line in lines}
        if not where:
            report("a copied stack through the library, warm", took["library"],
                   {"libunwind, cached": took["libunwind"]})
        peer = {"warm libunwind-ptrace, no names": took["libunwind-ptrace"]}
        report(f"one unwind request, warm, no names{where}", took["daemon"], peer)
        report(f"one unwind request, warm, lines{where}", took["daemon-lines"], peer)
    os.sched_setaffinity(0, processors)


def list_all_stacks(command: Command, pid: int) -> float:
    """From the adapter's start to its last stack, with one request under way at a time."""
    start = time.perf_counter()
    with subprocess.Popen(words(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as adapter:
        def ask(name: str, **arguments: object) -> Any:
            assert adapter.stdin and adapter.stdout
            body = json.dumps({"seq": 1, "type": "request", "command": name,
                               "arguments": arguments}).encode()
            adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            adapter.stdin.flush()
            while True:
                size = int(adapter.stdout.readline().split()[1])
                message = json.loads(adapter.stdout.read(size + 2))
                if message["type"] == "response":
                    assert message["success"], message
                    return message.get("body")

        ask("initialize", adapterID="bench")
        ask("attach", pid=pid, stopOnEntry=True)
        ask("configurationDone")
        threads = ask("threads")["threads"]
        for thread in threads:
            assert ask("stackTrace", threadId=thread["id"])["stackFrames"]
        seconds = time.perf_counter() - start
        assert len(threads) > len(os.listdir(f"/proc/{pid}/task")) // 2
        ask("disconnect")
    return seconds


def lldb_adapter() -> str:
    return max(name for name in os.listdir("/usr/bin")
               if name.startswith(("lldb-vscode-", "lldb-dap-")))


def case_dap(bench: Bench) -> None:
    pid = crowd(bench, 1000)
    ours = median_of(lambda: list_all_stacks([bench.stackpeek, "dap", "--no-daemon"], pid))
    report("attach and list 1,000 threads' stacks over DAP", ours,
           {"lldb's adapter": list_all_stacks([lldb_adapter()], pid),
            "lldb, `bt all`": time_command(["lldb", "-x", "-b", "-p", pid, "-o", "bt all"])})
