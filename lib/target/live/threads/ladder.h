// Reads each thread in the gentlest way that works for it.
#pragma once

#include "target/live/kernel/process.h"

struct ladder_job {
    struct live_process *process;
    const struct look *looks;
    size_t count;
    enum stop_policy policy;
    enum engine engine;
    int64_t deadline;
    // Takes finished copies, perhaps from several threads at once. It may not allocate.
    void (*deliver)(void *context, const struct thread_copy *const *copies, size_t count);
    // Optional; see `struct stop_job`. The frozen threads have been delivered by then.
    void (*while_frozen)(void *context);
    void *context;
};

// No more than this many copies are delivered at a time.
enum { DELIVERY_MAX = 32 };

// Returns the longest that a thread was held.
int64_t ladder_run(const struct ladder_job *job);

// Names, states, pcs and system calls only, for when reading memory blocks. It shares nothing with
// a ladder_run that is stuck.
void ladder_run_without_memory(const struct ladder_job *job);
