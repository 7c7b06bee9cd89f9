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
};

// A copy whose lists live in `arena`.
struct request request_copy(const struct request *request, struct arena *arena);

// Whether the request makes sense and is within the limits.
bool request_check(const struct request *request, struct error *error);
// The same for one that need not name a process.
bool request_check_options(const struct request *request, struct error *error);
