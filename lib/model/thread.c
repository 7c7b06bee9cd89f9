#include "model/thread.h"

const char *thread_state_name(enum thread_state state) {
    static const char *const names[STATE_COUNT] = {
        [STATE_UNKNOWN] = "unknown",   [STATE_RUNNING] = "running",
        [STATE_SLEEPING] = "sleeping", [STATE_UNINTERRUPTIBLE] = "uninterruptible",
        [STATE_STOPPED] = "stopped",   [STATE_TRACED] = "traced",
        [STATE_ZOMBIE] = "zombie",
    };
    return names[state];
}

const char *read_by_name(enum read_by read_by) {
    static const char *const names[READ_BY_COUNT] = {
        [READ_BY_NOTHING] = "nothing", [READ_BY_PROC] = "proc", [READ_BY_PTRACE] = "ptrace",
        [READ_BY_PERF] = "perf",       [READ_BY_BPF] = "bpf",   [READ_BY_CORE] = "core",
    };
    return names[read_by];
}
