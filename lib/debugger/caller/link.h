// A lasting connection to a daemon or a private server, for one request at a time.
#pragma once

#include "base/buffer.h"
#include "model/request.h"
#include "model/snapshot.h"
#include "proto/debugger.h"
#include "snapshot/connection.h"

// Zero it, then connect it or set `socket`.
struct link {
    int socket;
    uint64_t last_id;
    struct buffer message;
};

// To the first that serves us. There must be at least one choice.
bool link_connect(struct link *link, const struct daemon_choices *daemons, struct error *error);
void link_close(struct link *link);

// Of the request's one process; NULL on failure.
struct process *link_snapshot(struct link *link, struct request *request, struct error *error);

// Gets each response that is neither a process nor an error. It lasts until the call returns.
typedef void link_listener(void *context, const WIRE(Response) *response);

// If `process` is not NULL, the answer must hold one, which the caller frees. `listen` may be NULL.
bool link_ask(struct link *link, WIRE(DebuggerRequest) *request, int64_t timeout,
              struct process **process, link_listener *listen, void *context, struct error *error);
