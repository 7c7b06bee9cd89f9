// A thread, apart from its stack.
#pragma once

#include <sys/types.h>

#include "base/util.h"

// The numbers are those of the wire's Thread.State.
enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_SLEEPING,
    STATE_UNINTERRUPTIBLE,
    STATE_STOPPED,
    STATE_TRACED,
    STATE_ZOMBIE,
    STATE_COUNT,
};

// How the registers were obtained. The numbers are those of the wire's Thread.ReadBy.
enum read_by {
    READ_BY_NOTHING,
    READ_BY_PROC,
    READ_BY_PTRACE,
    READ_BY_PERF,
    READ_BY_BPF,
    READ_BY_CORE,
    READ_BY_COUNT,
};

enum { THREAD_NAME_SIZE = 16, NO_SYSCALL = -1 };

struct thread {
    pid_t tid;
    pid_t ns_tid;             // its id in its own PID namespace, if that is not the caller's
    pid_t tracer;             // who holds it with ptrace, if that kept us from reading it
    int32_t syscall;          // the number of the call that it waits in, or NO_SYSCALL
    uint32_t samples;         // in a recording, the periods that it spent like this
    const char *syscall_name; // set in a finished snapshot, in place of the number
    // Only if the request asks for usage.
    uint64_t cpu_time, times_scheduled;
    uint32_t wait; // in a finished snapshot: an index into the process's waits + 1, or 0
    char name[THREAD_NAME_SIZE];
    uint8_t state;   // enum thread_state
    uint8_t read_by; // enum read_by
    bool stopped;    // it was held with ptrace for this snapshot
};

// The names used in JSON and text.
const char *thread_state_name(enum thread_state state);
const char *read_by_name(enum read_by read_by);
