// The daemon's connections: their requests in, their responses out.
#pragma once

#include <sys/queue.h>

#include "daemon/account.h"
#include "daemon/config.h"
#include "snapshot/front/dispatcher.h"

struct server {
    struct event_base *events;
    struct dispatcher *dispatcher;
    LIST_HEAD(, client) clients;
    struct accounts accounts;
    struct config config;
    const char *config_path; // NULL if there is none
};

// Takes over a newly accepted socket.
void server_admit(struct server *server, int socket);
size_t server_client_count(const struct server *server);
void server_drop_clients(struct server *server);
