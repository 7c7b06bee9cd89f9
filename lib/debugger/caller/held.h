// A retained snapshot, from its caller's side.
#pragma once

#include "debugger/caller/link.h"
#include "snapshot/front/named_files.h"
#include "unwind/walk.h"

// Zero it, then set `link`.
struct held {
    struct link *link;
    uint64_t handle; // 0 while there is none
    int64_t timeout;
};

// Of `paths->core`, or if that is NULL of the request's first process. NULL on failure.
struct process *held_take(struct held *held, const struct request *request,
                          const struct core_paths *paths, struct error *error);
bool held_release(struct held *held, struct error *error);

// As in the wire's ListVariables.
struct frame_name {
    pid_t tid;
    uint64_t goroutine;
    uint32_t location, frame;
};

bool held_state(struct held *held, struct frame_name name, struct frame_state *state,
                struct error *error);
// Lowers the size to what was captured, which may be nothing.
bool held_read(struct held *held, struct memory_read *read, struct error *error);
// A process with modules only; NULL on failure.
struct process *held_modules(struct held *held, struct error *error);

struct variable_query {
    struct frame_name frame;
    uint64_t *path;
    size_t path_length;
    uint64_t first, count;
    // Gets each in turn, with its index. It may not use the link.
    void (*take)(void *context, uint64_t index, const WIRE(Variable) *variable);
    void *context;
};

bool held_variables(struct held *held, struct variable_query *query, struct error *error);
