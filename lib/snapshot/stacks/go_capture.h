// Takes the census of a process's goroutines, in between the looks at its threads. Parked ones are
// copied as they are. One that runs, in Go or in C, gets its frames from that thread's walk.
#pragma once

#include "snapshot/stacks/census.h"
#include "snapshot/stacks/copied_memory.h"

// A thread of a Go runtime, as it was just before a look.
struct go_host {
    struct go_runtime *runtime;
    uint64_t address; // of its m
    struct m_record m;
    struct g_record g; // of `m.g`
    pid_t tid;         // as the caller sees it; 0 if no such thread is known
    // As in go_walk, from that look.
    uint64_t goroutine_sp;
    bool is_in_scheduler;
};

// A goroutine that a look at its thread may tell more about.
struct go_pending {
    struct go_runtime *runtime;
    struct goroutine_copy copy; // without its stack
    struct goroutine entry;     // what stands if none does
    bool is_settled;
};

// Zero it, then set the first two.
struct go_capture {
    struct process_view *view;
    const struct request *request;
    size_t modules_seen;
    VEC(struct go_runtime *) runtimes;
    size_t runtimes_scanned;
    VEC(struct go_host) hosts;
    struct map host_by_m, host_by_tid; // to an index + 1
    VEC(struct go_pending) pending;
    int rounds;
    bool has_hosts;
};

// Call it before each look. It marks the threads that it needs to have looked at.
void go_capture_advance(struct go_capture *go);
// For look_plan.while_frozen, if there are runtimes.
void go_capture_frozen(struct go_capture *go);
// Completes the view's census.
void go_capture_finish(struct go_capture *go);
// Leaves it as if new, as is needed once the modules may have moved.
void go_capture_reset(struct go_capture *go);

// walk_stack for a thread, following Go to its goroutine's stack where that can be done surely.
void go_walk_thread(struct go_capture *go, struct copied_memory *memory, struct walk *walk);

// Between the two files that do the work.
void go_hosts_read(struct go_capture *go);
struct go_host *go_host_at(const struct go_capture *go, uint64_t m);
// Makes the next look at the host's thread take in its goroutine.
void go_host_want_look(const struct go_capture *go, const struct go_host *host);
