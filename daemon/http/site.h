// What the parts of the HTTP server share.
#pragma once

#include "daemon/socket/server.h"
#include "daemon/watch/triggers.h"

enum { HTTP_STATUS_LIMIT = 600 };

struct site {
    const struct server *server;
    struct triggers *triggers;
    int64_t start_time; // since the Unix epoch
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *resume;
    LIST_HEAD(, fetch) fetches;
    size_t fetch_count;
    uint64_t responses[HTTP_STATUS_LIMIT];
};
