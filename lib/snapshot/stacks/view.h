// What a worker knows about one process. It lasts from one snapshot to the next, so that a thread
// that has not run is not read again.
#pragma once

#include "explain/explain.h"
#include "model/snapshot.h"
#include "snapshot/stacks/trace.h"
#include "symbolize/perf_map.h"
#include "unwind/walk.h"

struct thread_record {
    struct thread thread;
    struct trace trace;
    struct thread_evidence evidence;
    uint64_t stamp; // the trace holds while the thread has this stamp; 0 if it must be read again
    uint64_t stack_end; // for the next look

    // For the snapshot under way.
    struct look look;
    bool is_selected, is_present, needs_look;
};

struct goroutine_copy;

// Is shown the copies that a capture walks, for a debugger. A later one replaces an earlier one.
struct keeper {
    struct frame_states states; // of the thread's walk
    void (*keep_thread)(struct keeper *keeper, const struct thread_copy *copy);
    void (*keep_goroutine)(struct keeper *keeper, const struct goroutine_copy *copy);
    void (*while_frozen)(struct keeper *keeper);
};

// Zero it, then call view_init.
struct process_view {
    struct target *target;
    struct address_space space;
    struct unwinder unwinder;
    struct frame_table frame_table;
    struct perf_map perf_map;
    char name[THREAD_NAME_SIZE];
    VEC(struct thread_record) threads;
    struct map thread_index; // tid to index + 1
    struct keeper *keeper;   // may be NULL
    struct census *census;   // of goroutines, from a capture to its assembly; NULL without Go
};

// The view may not move afterwards. `search_key` is as for module_cache_get.
void view_init(struct process_view *view, struct target *target, struct module_cache *modules,
               uint64_t search_key);
void view_free(struct process_view *view);
size_t view_size(const struct process_view *view);

void view_drop_census(struct process_view *view);

// Brings the list of threads and the mappings up to date.
bool view_survey(struct process_view *view, struct error *error);

// The second half of that. It takes over the survey's mappings.
void view_adopt_survey(struct process_view *view, struct survey *survey);

// Zeroes the stamps of the threads that have run, and says whether there are any.
bool view_restamp(struct process_view *view);

// NULL if the last survey did not see it.
struct thread_record *view_thread(const struct process_view *view, pid_t tid);
