// Stuck or just slow: compares several looks at the same processes.
#pragma once

#include "base/intern.h"
#include "model/snapshot.h"

// What is kept of the looks so far. A zeroed one is empty.
struct history {
    VEC(struct thread_history) threads;
    struct map thread_index; // tid to index + 1
    struct intern_table spots;
    unsigned looks;
};

void history_add(struct history *history, const struct snapshot *snapshot);
// Gives the processes of the last look their `progress`, and frees the history.
void history_finish(struct history *history, struct snapshot *last);
