// The daemon's connections: their requests in, their responses out.
#pragma once

#include <sys/queue.h>

#include "snapshot/dispatcher.h"

struct server {
    struct event_base *events;
    struct dispatcher *dispatcher;
    LIST_HEAD(, client) clients;
    size_t client_count, client_limit;
};

// Takes over a newly accepted socket.
void server_admit(struct server *server, int socket);
void server_drop_clients(struct server *server);
