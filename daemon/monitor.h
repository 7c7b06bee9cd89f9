// The daemon's part in monitoring: the watcher and its triggers, and HTTP.
#pragma once

#include "daemon/client.h"
#include "daemon/triggers.h"

enum { HTTP_STATUS_LIMIT = 600 };

struct monitor {
    struct server *server;
    struct watcher watcher;
    struct triggers triggers;
    int64_t start_time;  // since the Unix epoch
    bool has_bad_config; // the last reload failed
    // HTTP.
    struct evhttp *http; // NULL if it is off
    struct evconnlistener *listener;
    struct event *resume;
    LIST_HEAD(, fetch) fetches;
    size_t fetch_count;
    uint64_t responses[HTTP_STATUS_LIMIT];
};

// The server has its dispatcher and its configuration by then. The monitor may not move afterwards.
void monitor_start(struct monitor *monitor, struct server *server);
// Call it as soon as the configuration has been replaced.
void monitor_reconfigure(struct monitor *monitor);
void monitor_stop(struct monitor *monitor);
