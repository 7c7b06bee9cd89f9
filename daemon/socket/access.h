// Who may see what. Every decision is logged.
#pragma once

#include "daemon/config/config.h"
#include "snapshot/front/caller.h"

// The other end of a connection.
struct peer {
    const struct config *config;
    pid_t pid;
    uid_t uid;
    struct id_list groups;
    bool is_owner; // root or the daemon's own user, who needs no grant
};

// False if it may see nothing at all. Release it with peer_free either way.
bool peer_admit(struct peer *peer, int socket, const struct config *config, struct error *error);
void peer_free(struct peer *peer);

// It goes by the configuration of the moment. The peer must outlast its orders.
struct caller peer_as_caller(struct peer *peer);
