// Finds the processes of the configured services, and polls each once a second.
#pragma once

#include <event2/event.h>

#include "daemon/config/config.h"
#include "daemon/watch/watched.h"

// Zero it, then set the first three and call watcher_restart.
struct watcher {
    struct event_base *events;
    const struct config *config;
    struct {
        void (*after_round)(void *context);
        void *context;
    } hook;
    VEC(struct watched *) watched;
    struct map ages; // each process of the machine, to how many rounds have seen it
    struct event *timer;
    size_t polled; // in the round under way
    int64_t round_start;
    long spare_fds; // for keeping the files of threads open
    size_t process_limit;
    uint64_t rounds;
    bool is_full;
};

// Forgets everything, as it must when the configuration has been replaced.
void watcher_restart(struct watcher *watcher);
void watcher_free(struct watcher *watcher);

// Takes up the processes that have started since the last round.
void watcher_discover(struct watcher *watcher);
// NULL if it is not watched.
struct watched *watcher_find(const struct watcher *watcher, pid_t pid);
