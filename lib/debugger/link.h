// A lasting connection to a daemon or a private server, for one request at a time.
#pragma once

#include "base/buffer.h"
#include "model/request.h"
#include "model/snapshot.h"

// Zero it, then set `socket`.
struct link {
    int socket;
    uint64_t last_id;
    struct buffer message;
};

// A socket to the daemon at `path`, or with NULL to the one that the command would ask; or -1.
int link_connect(const char *path, struct error *error);
void link_close(struct link *link);

// Of the request's one process; NULL on failure.
struct process *link_snapshot(struct link *link, struct request *request, struct error *error);
