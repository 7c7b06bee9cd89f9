// Waits a little for running threads to park by themselves, which spares them a stop.
#pragma once

#include "target/live/threads/by_proc.h"

enum watch {
    WATCH_BRIEFLY,
    WATCH_THOSE_IN_KERNEL, // for longer, since a stop could harm them
    WATCH_ALL,             // for longer
};

// Reads the running ones among `subjects` again until each is caught parked or its time is up.
void watch_running(struct live_process *process, struct subject *subjects, size_t count,
                   struct stack_store *store, enum watch watch, int64_t deadline);
