// What is being looked at: its threads, registers, memory, mappings and files. Later stages pull
// from it, and none of them knows whether the process is live.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/io.h"
#include "model/arch.h"
#include "model/frame.h"
#include "model/memory.h"
#include "model/registers.h"
#include "model/request.h"
#include "model/thread.h"
#include "target/inquiry.h"

enum { MAPPING_READ = 1, MAPPING_WRITE = 2, MAPPING_EXECUTE = 4 };

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; // inode is 0 for anonymous memory
    uint32_t access;        // MAPPING_*
    uint32_t path;          // an offset into mappings.paths; 0 is ""
};

struct mappings {
    VEC(struct mapping) all; // by address
    VEC(char) paths;
};

// NULL if nothing is mapped there.
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
void mappings_free(struct mappings *mappings);

static inline const char *mapping_path(const struct mappings *mappings,
                                       const struct mapping *mapping) {
    return mappings->paths.items + mapping->path;
}

// The length of `path` without the " (deleted)" that the kernel may have added.
size_t undeleted_length(const char *path);

// The process as a whole.
struct survey {
    char name[THREAD_NAME_SIZE];
    VEC(pid_t) tids;
    struct mappings mappings;
    bool has_mappings; // false if reading them blocked
};

void survey_free(struct survey *survey);

enum { COPY_RANGES_MAX = 5 };
// Nearly every stack fits the first size.
#define FIRST_STACK_SIZE (64 * KIB)
#define STACK_SIZE_MAX (256 * MIB)

// One thread to read, and what earlier attempts have shown it to need.
struct look {
    pid_t tid;
    bool needs_all_registers;
    bool shuns_samples; // they could not give its whole stack
    // The first word of the stack that a walk needed and a perf sample lacked, or 0. The next
    // sample comes with the stack from there on, as further ranges, if the thread left that word
    // alone.
    uint64_t anchor;
    uint64_t stack_end;  // where an earlier walk ended, so that no more need be copied; or 0
    uint32_t stack_size; // copy up to this much of each stack
    uint64_t other_stacks[COPY_RANGES_MAX - 2]; // addresses to copy from, beside sp; 0 for none
};

// A thread at one instant.
struct thread_copy {
    struct thread thread;
    uint64_t stamp;  // while the thread has this stamp the copy stays true; 0 if it is running
    uint8_t failure; // enum stack_end: why there are no registers, if there are none
    struct registers registers;
    size_t range_count;
    // Under ENGINE_LIBUNWIND the one range holds that engine's `struct frame`s, and `failure` its
    // end.
    struct memory_range ranges[COPY_RANGES_MAX];
};

// The callbacks may read memory and open files, but not survey or look.
struct look_plan {
    enum stop_policy stop;
    enum engine engine;
    // The copy lasts until the call returns.
    void (*handle)(void *context, const struct thread_copy *copy);
    // Optional; called once. Under STOP_FREEZE, the threads stay stopped until it returns.
    void (*while_frozen)(void *context);
    void *context;
    // Optional. A target with `expect_mappings` shows it each batch of copies before handling them.
    void (*preview)(void *context, const struct thread_copy *copies, size_t count);
};

enum { EXPECTED_MAPPINGS_MAX = 64 };

struct thread_stamp {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    uint64_t stamp;
};

struct memory_read {
    uint64_t address;
    void *out;
    size_t size; // lowered to what could be read
};

// Where a path leads. Either way the file is opened with no more rights than its namer has.
enum path_scope {
    PATH_IN_TARGET,    // absolute, as the target sees it
    PATH_IN_DEBUG_DIR, // relative to each debug directory, the target's own included
    PATH_OF_PERF_MAP,  // no path: the target's /tmp/perf-PID.map, if its user or root owns that
};

struct target {
    const struct arch *arch;
    pid_t pid;
    pid_t crashed_tid;      // the thread for whose signal a core was written, or 0
    int64_t deadline;       // no call waits much beyond it
    int64_t monotonic_time; // on its own clock, when the snapshot began; 0 if unknown
    bool reads_in_parallel; // several threads may call `read` at once

    bool (*survey)(struct target *target, struct survey *survey, struct error *error);
    // Zeroes the stamp of each thread that has run. If any is zero then, it returns true and fills
    // in all names, since one thread can rename another.
    bool (*restamp)(struct target *target, struct thread_stamp *stamps, size_t count);
    // Hands over each thread that still exists, in any order. Returns the longest that one was
    // held.
    int64_t (*look)(struct target *target, const struct look *looks, size_t count,
                    const struct look_plan *plan);
    // Whether it still runs the program that the last survey saw.
    bool (*is_same_program)(struct target *target);

    // Reads memory as it is now, in order. A call is a round trip to another process: batch them.
    void (*read)(struct target *target, struct memory_read *reads, size_t count);
    // Optional. Makes later reads cheaper where it can, and may set `reads_in_parallel` and
    // `monotonic_time`. Not for a look's callbacks.
    void (*expect_many_reads)(struct target *target);
    // Fills zeroed `findings`, with their texts in `arena`. NULL unless the process is live.
    void (*inquire)(struct target *target, const struct inquiry *inquiries, size_t count,
                    struct finding *findings, struct arena *arena);
    // The very file that is mapped there, whatever its path names by now; or -1.
    int (*open_mapping)(struct target *target, const struct mapping *mapping);
    // Optional, and for a look's `preview`. Begins to open the mappings that start there.
    void (*expect_mappings)(struct target *target, const uint64_t *addresses, size_t count);
    // Adds every regular file that `path` leads to. The caller closes them.
    void (*open_path)(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files);
};

// Whether all of it could be read.
static inline bool target_read(struct target *target, uint64_t address, void *out, size_t size) {
    struct memory_read one = {address, out, size};
    target->read(target, &one, 1);
    return one.size == size;
}
