// Stops threads with ptrace for just as long as it takes to read them.
//
// The work happens in a short-lived process, because only a tracer's exit lets go of a thread
// that never stops, and only its death ends a read that blocks.
#pragma once

#include "target/live/threads/by_proc.h"

struct stop_job {
    struct live_process *process;
    struct subject *subjects;
    size_t count;
    enum stop_policy policy;
    enum engine engine;
    int64_t deadline;
    struct stack_store *store; // shared, under ENGINE_LIBUNWIND, as `subjects` must be then
    // Optional; runs in the tracer under STOP_FREEZE with all threads stopped. It may not allocate.
    void (*while_frozen)(void *context);
    void *context;
};

// A subject that was read has `copy.thread.stopped` set. The rest were left alone: they had parked
// where a stop would harm them, never stopped, exited, or have `copy.thread.tracer` set.
void stop_and_read(const struct stop_job *job);
