// Starts and ends the processes behind a front.
#pragma once

#include "base/error.h"
#include "target/live/capturer.h"

// A worker answers by the deadline even when its target is stuck. After this much more it is
// killed.
#define OVERTIME (700 * MILLISECOND)
#define ANSWER_SIZE_MAX (1024 * MIB)

// Each returns the child's pid, or -1, and gives the front's ends of its sockets.
pid_t child_start_capturer(const struct capturer_setup *setup, int channels[CHANNEL_COUNT],
                           struct error *error);
pid_t child_start_worker(size_t cache_limit, int *socket, struct error *error);
// A worker of another kind: it calls `run` without any privilege, and exits.
pid_t child_start_sandboxed(void (*run)(int front, const void *context), const void *context,
                            int *socket, struct error *error);
// The same with the front's own rights. It must parse no target's files.
pid_t child_start_trusted(void (*run)(int front, const void *context), const void *context,
                          int *socket, struct error *error);

// Children that were killed and have not been collected yet. A zeroed one is empty.
struct graveyard {
    VEC(struct grave {
        pid_t pid;
        bool may_be_stuck;
    }) graves;
};

// A child that may be stuck in the kernel is never waited for.
void child_kill(struct graveyard *graveyard, pid_t pid, bool may_be_stuck);
void graveyard_collect(struct graveyard *graveyard, bool should_wait);
