#include "debugger/link.h"

#include <errno.h>

#include "base/io.h"
#include "proto/request.h"
#include "proto/response.h"
#include "snapshot/connection.h"

int link_connect(const char *path, struct error *error) {
    path = path ?: secure_getenv(SOCKET_VARIABLE);
    if (path && *path)
        return daemon_connect(path, false, DEFAULT_TIMEOUT, error);
    int socket = -1;
    for (int is_for_root = 1; is_for_root >= 0 && socket < 0; is_for_root--) {
        char *usual = default_socket_path(is_for_root);
        socket = usual ? daemon_connect(usual, true, DEFAULT_TIMEOUT, error) : -1;
        free(usual);
    }
    return socket;
}

void link_close(struct link *link) {
    close_fd(&link->socket);
    vec_free(&link->message);
}

// What is left of an answer would pass for the next one, so the link is of no more use.
static bool give_up(struct link *link, struct error *error) {
    close_fd(&link->socket);
    if (errno == ETIMEDOUT)
        return fail_as(error, ERROR_TIMEOUT, "the server did not answer in time");
    return fail(error, errno == EPIPE ? "the server hung up before it had answered"
                                      : "the server sent a malformed answer");
}

// Sends the link's message, and gathers the responses.
static bool exchange(struct link *link, int64_t timeout, struct snapshot *snapshot,
                     struct error *error) {
    if (link->socket < 0)
        return fail(error, "the connection to the server was lost earlier");
    int64_t deadline = clock_now() + timeout + DAEMON_PATIENCE;
    // A daemon that refuses us may hang up first. Its reason is there to read all the same.
    socket_send(link->socket, &(struct iovec){link->message.items, link->message.count}, 1, NULL,
                0);
    struct response_decoder decoder = {snapshot};
    bool ok = true;
    while (ok && !decoder.is_done)
        ok = frame_receive(link->socket, RESPONSE_SIZE_MAX, &link->message, deadline) &&
             (response_decode(&decoder, buffer_bytes(&link->message)) || (errno = EBADMSG, false));
    response_decoder_free(&decoder);
    if (!ok)
        return give_up(link, error);
    if (snapshot->failures.count)
        *error = snapshot->failures.items->error;
    return !snapshot->failures.count;
}

struct process *link_snapshot(struct link *link, struct request *request, struct error *error) {
    request->id = ++link->last_id;
    link->message.count = 0;
    request_encode(request, &link->message);
    struct snapshot snapshot = {0};
    struct process *process = NULL;
    if (exchange(link, request->timeout, &snapshot, error) &&
        (snapshot.processes.count || fail(error, "the server's answer holds no process")))
        process = snapshot.processes.items[--snapshot.processes.count];
    snapshot_free(&snapshot);
    return process;
}
