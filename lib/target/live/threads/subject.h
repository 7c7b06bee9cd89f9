// A thread that is being read, as it passes from one way of reading to the next.
#pragma once

#include "target/live/kernel/procfs.h"
#include "target/live/threads/stack_copy.h"

enum sighting {
    SEEN_WHOLE, // the copy is whole
    SEEN_RUNNING,
    SEEN_MOVING,   // it was parked, but ran during the copy
    SEEN_BLIND,    // it is parked, and we may not read where
    SEEN_NO_STACK, // `failure` says why it has none
    SEEN_GONE,
};

// What `wchan` tells of a thread that is SEEN_BLIND. It is unclear while the thread is still in a
// processor's queue, which can last a little beyond its parking.
enum blind_wait { BLIND_UNCLEAR, BLIND_FRAGILE, BLIND_STOPPABLE };

// One thread on its way through a look.
struct subject {
    const struct look *look;
    struct thread_files *files;
    struct thread_copy copy;
    struct proc_stat stat;
    enum sighting sighting;
    enum blind_wait blind_wait;
    int64_t pause_ns;
    bool is_delivered;
};

static inline bool is_running(const struct subject *subject) {
    return subject->sighting == SEEN_RUNNING || subject->sighting == SEEN_MOVING;
}
