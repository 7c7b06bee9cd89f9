// Watches the services, and takes the snapshots that this calls for, one at a time: to tell a lock
// from a harmless wait, and to save a problem.
#pragma once

#include "base/buffer.h"
#include "daemon/watch/problem.h"
#include "daemon/watch/watcher.h"
#include "snapshot/front/dispatcher.h"

struct service_counts {
    uint64_t problems[TRIGGER_COUNT], dumps[TRIGGER_COUNT];
    uint64_t dump_failures, snapshots, snapshot_failures;
};

struct triggers {
    struct watcher watcher;
    struct dispatcher *dispatcher;
    struct service_counts *counts; // by the index of the service
    double allowance;              // of snapshots
    size_t turn;
    // The snapshot under way.
    struct order *order;
    struct dump_writer *writer;
    struct buffer answer;
    struct {
        pid_t pid;
        size_t service;
        int64_t time;
        bool is_dump, is_stale;
        struct problem problem;
    } task;
};

// It may not move afterwards.
void triggers_start(struct triggers *triggers, struct event_base *events,
                    const struct config *config, struct dispatcher *dispatcher);
// Call it as soon as the configuration has been replaced.
void triggers_restart(struct triggers *triggers);
void triggers_free(struct triggers *triggers);
