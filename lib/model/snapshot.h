// A finished snapshot: what every output is made from. Text in it is arbitrary bytes from the
// target.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "model/crash.h"
#include "model/frame.h"
#include "model/goroutine.h"
#include "model/progress.h"
#include "model/request.h"
#include "model/thread.h"
#include "model/wait.h"

// The numbers are those of the wire's Module.contents.
enum {
    MODULE_IS_READABLE = 1,
    MODULE_HAS_UNWIND_INFO = 2,
    MODULE_HAS_SYMBOLS = 4,
    MODULE_HAS_LINES = 8
};

struct module_info {
    const char *path;
    const char *build_id; // hexadecimal, or NULL
    uint64_t start;
    uint32_t contents; // MODULE_*; only if the request asks for an inventory
};

// A physical frame with its names. Each distinct one is stored once.
struct location {
    uint64_t address;
    uint64_t offset; // the address in the module's file
    uint32_t module; // index + 1; 0 for none
    uint8_t method;  // enum frame_method
    bool is_signal, is_return_address;
    bool hides_address;          // the caller may not see it
    struct source_frames frames; // none if nothing is known
};

// Threads and goroutines with the same frames share one.
struct stack {
    const uint32_t *locations; // indexes, innermost first
    size_t depth;
    enum stack_end end;
    size_t first_thread, thread_count;
    size_t first_goroutine, goroutine_count; // in order of id
};

// How a part of a recording was sampled. All is zero in a snapshot.
struct sampling {
    int64_t period, duration;
    uint64_t ticks; // how often the process was looked at
    bool on_cpu;
};

static inline struct sampling sampling_of(const struct request *request) {
    return (struct sampling){.period = SECOND / request->recording.rate,
                             .on_cpu = request->recording.on_cpu};
}

struct process {
    pid_t pid;
    const char *name, *arch;
    int64_t time;  // since the Unix epoch
    int64_t pause; // the longest that any one thread was held
    struct sampling sampling;
    bool is_core;
    struct crash crash;
    VEC(struct module_info) modules;
    VEC(struct location) locations;
    VEC(struct stack) stacks;         // running ones first, then the most crowded
    VEC(struct thread) threads;       // those of a stack are together
    VEC(struct goroutine) goroutines; // the same
    VEC(struct goroutine_traits) goroutine_traits;
    VEC(const char *) notes; // problems that cost names or lines
    VEC(struct wait) waits;
    VEC(struct deadlock) deadlocks;
    // The command adds these; they do not travel.
    unsigned looks; // 0 unless it took several
    int64_t watched_for;
    VEC(struct progress) progress; // by thread
    size_t merged_count;           // of processes, if it stands for several
    struct arena arena;
};

static inline const struct goroutine_traits *
goroutine_traits_of(const struct process *process, const struct goroutine *goroutine) {
    return &process->goroutine_traits.items[goroutine->traits];
}

// Goroutines' wait addresses are then mere numbers.
static inline bool process_hides_addresses(const struct process *process) {
    return process->locations.count && process->locations.items->hides_address;
}

void process_free(struct process *process);

// A process that could not be read; or, with pid 0, a name or a request that led nowhere.
struct failure {
    pid_t pid;
    struct error error;
};

// A zeroed one is empty.
struct snapshot {
    VEC(struct process *) processes;
    VEC(struct failure) failures;
};

// Leaves the snapshot empty and usable.
void snapshot_free(struct snapshot *snapshot);

// Puts the processes in the order of `pids`, and any others after them by id.
void snapshot_sort(struct snapshot *snapshot, const pid_t *pids, size_t count);
