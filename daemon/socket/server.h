// The daemon's connections: their requests in, their responses out.
#pragma once

#include <sys/queue.h>

#include "daemon/config/config.h"
#include "daemon/socket/account.h"
#include "snapshot/front/dispatcher.h"

struct server {
    struct event_base *events;
    struct dispatcher *dispatcher;
    LIST_HEAD(, client) clients;
    struct accounts accounts;
    struct config config;
    bool has_bad_config; // the last reload failed
};

// Takes over a newly accepted socket.
void server_admit(struct server *server, int socket);
void server_drop_clients(struct server *server);
