// Finds cycles among the waits, and locks whose owners have exited.
#pragma once

#include "explain/calls.h"
#include "explain/explain.h"

// A process whose waits have been worked out.
struct wait_graph {
    struct process *process;
    struct target *target;
    const struct thread_evidence *const *evidence; // by thread
    const struct waiting_call *calls;              // by wait
    const struct wait *seen;                       // by wait, as calls_identify gave them
    struct map thread_of; // an id as the process sees it, to its thread's index + 1
};

// Adds the deadlocks that a second look confirms. Where it does not, it removes those owners that
// cannot be right: the waiter itself, or one that seemed to have exited.
void find_deadlocks(const struct wait_graph *graph);
