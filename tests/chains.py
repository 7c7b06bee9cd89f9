"""Running tests/targets/chains.c, and checking stacks against the chains that it prints."""
from harness import physical_frames, read_line, thread_named, wait_parked

PARKED = ["futex", "epoll", "timed", "alloca", "handler", "info_handler"]
RUNNING = ["spinning", "clock"]


def start_chains(start, program, roles, **how):
    """The pid, and each thread's return addresses by its name, once all have settled."""
    process = start(program, *roles, ready=None, **how)
    lines = [read_line(process) for _ in range(len(roles) + 1)]
    wait_parked(process.pid, running=len(set(roles) & set(RUNNING)))
    return process.pid, parse_chains(lines)


def parse_chains(lines):
    return {name: [int(word, 16) for word in words] for name, *words in map(str.split, lines)}


def frame_addresses(thread):
    return [int(frame["address"], 16) for frame in physical_frames(thread)]


def assert_chains(process, chains):
    for name, chain in chains.items():
        thread = thread_named(process, name)
        found = frame_addresses(thread)
        assert thread["end"] == "complete" and chain[0] in found, thread
        assert found[found.index(chain[0]):][:len(chain)] == chain, thread
        assert sum(frame.get("signal", False) for frame in thread["frames"]) == ("handler" in name)


def assert_chains_in_core(process, chains):
    """A core has no names for its threads."""
    assert {stack["end"] for stack in process["stacks"]} == {"complete"}
    stacks = [frame_addresses(stack) for stack in process["stacks"]]
    for chain in chains.values():
        assert any(stack[i:i + len(chain)] == chain for stack in stacks for i in range(len(stack)))
