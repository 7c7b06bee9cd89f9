// The two processes that serve one debugger about one subject, as the front sees them: a worker,
// and its source of files, which is a capturer for a live process and otherwise a clerk.
#pragma once

#include <event2/event.h>

#include "debugger/worker/desk_worker.h"
#include "snapshot/front/crew.h"

struct desk;

// `reply` is NULL if the worker died or hung: the desk must then be closed. The responses last
// until the handler returns, and it may close the desk.
typedef void desk_handler(void *context, struct desk *desk, const struct desk_reply *reply,
                          struct bytes responses);

struct desk_setup {
    struct event_base *events;
    struct crew *crew;
    const struct process_identity *identity; // NULL for `paths`
    struct core_paths paths;
    struct text_list debug_dirs;
    desk_handler *handle;
    void *context;
};

// NULL on failure.
struct desk *desk_open(const struct desk_setup *setup, struct error *error);
void desk_close(struct desk *desk);

// Never blocks. Unless the request is empty, the handler is called once from the event loop, and
// no other request may be sent until then.
void desk_send(struct desk *desk, struct desk_job job, struct bytes request);
