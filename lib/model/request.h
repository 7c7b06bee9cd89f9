// What a caller asks for.
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/util.h"

// The numbers are those of the wire's SnapshotRequest.Stop.
enum stop_policy {
    STOP_AUTO, // only where nothing gentler works, and never out of a wait that would notice
    STOP_NEVER,
    STOP_ALWAYS, // each thread on its own
    STOP_FREEZE, // all threads together
};

enum engine { ENGINE_NATIVE, ENGINE_LIBUNWIND };

#define DEFAULT_TIMEOUT (10 * SECOND)
#define TIMEOUT_MAX (3600 * SECOND)
enum { DEBUG_DIRS_MAX = 12, NAMES_MAX = 64 };

struct text_list {
    char **items;
    size_t count;
};

enum { DEFAULT_RATE = 100, RATE_MAX = 5000, RECORDED_THREADS_MAX = 64 };
#define DEFAULT_INTERVAL SECOND
#define INTERVAL_MIN (100 * MILLISECOND)
#define INTERVAL_MAX (60 * SECOND)
#define DURATION_MAX (SECOND * 3600 * 24 * 366)

// What makes a request a recording.
struct recording {
    uint32_t rate;    // 0 for a snapshot
    int64_t duration; // 0 for no limit
    int64_t interval; // between its parts
    bool on_cpu, follows_children;
};

// It owns none of what it points to.
struct request {
    uint64_t id;
    int64_t timeout;
    const pid_t *pids;
    size_t pid_count;
    struct text_list names;      // processes to take beside `pids`
    struct text_list threads;    // ids or names; none means all
    struct text_list debug_dirs; // absolute paths
    enum stop_policy stop;
    enum engine engine;
    bool no_source;
    bool is_rare; // the same will not be asked soon, so nothing is kept ready for it
    struct recording recording;
    bool with_inventory; // list every module, with its contents
    bool with_usage;     // of the processor, by each thread
};

// The longest that a recording may stay silent. Its timeout applies to each step.
static inline int64_t recording_patience(const struct request *request) {
    return request->recording.interval + 3 * request->timeout + SECOND;
}

// A copy whose lists live in `arena`.
struct request request_copy(const struct request *request, struct arena *arena);

// Whether the request makes sense and is within the limits.
bool request_check(const struct request *request, struct error *error);
// The same for one that need not name a process.
bool request_check_options(const struct request *request, struct error *error);

struct core_paths {
    const char *core;       // NULL if there is none
    const char *executable; // NULL for the one that the core names
    const char *sysroot;    // where the core's paths start; NULL for /
};
