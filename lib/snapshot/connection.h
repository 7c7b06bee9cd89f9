// Takes snapshots through a daemon.
#pragma once

#include <sys/un.h>

#include "model/request.h"
#include "proto/response.h"

#define SOCKET_VARIABLE "STACKPEEK_SOCKET"
// The daemon answers within a second of the deadline, whatever its target does.
#define DAEMON_PATIENCE (2 * SECOND)

// Where the daemon of root, or else of the calling user, listens by default. The caller frees it.
// NULL if XDG_RUNTIME_DIR is needed and not set.
char *default_socket_path(bool is_for_root);

// The sockets to try in turn. One that was named has to serve. A usual one need not, and must be
// trusted.
struct daemon_choices {
    char paths[2][2 * sizeof(struct sockaddr_un)]; // a path that is cut is still too long
    size_t count;
    bool is_named;
};

// With NULL, the environment may name one.
struct daemon_choices daemon_choices(const char *named);

bool socket_address(const char *path, struct sockaddr_un *address, struct error *error);

// A socket, or -1. With `must_be_trusted`, the listener must be root or the calling user.
int daemon_connect(const char *path, bool must_be_trusted, int64_t timeout, struct error *error);

// Sends `message`, which then holds each response in turn. NULL, or what the daemon did wrong.
const char *daemon_exchange(int fd, struct buffer *message, int64_t deadline,
                            struct response_decoder *decoder);

// Fills an empty `snapshot`. False if the daemon cannot be reached or will not serve us.
bool daemon_snapshot(const char *path, bool must_be_trusted, const struct request *request,
                     struct snapshot *snapshot, struct error *error);
