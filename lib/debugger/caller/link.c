#include "debugger/caller/link.h"

#include <errno.h>

#include "base/io.h"
#include "proto/request.h"
#include "proto/response.h"

int link_connect(const struct daemon_choices *daemons, struct error *error) {
    int socket = -1;
    for (size_t i = 0; i < daemons->count && socket < 0; i++)
        socket = daemon_connect(daemons->paths[i], !daemons->is_named, DEFAULT_TIMEOUT, error);
    return socket;
}

void link_close(struct link *link) {
    close_fd(&link->socket);
    vec_free(&link->message);
}

// What is left of an answer would pass for the next one, so the link is of no more use.
static bool give_up(struct link *link, int cause, struct error *error) {
    close_fd(&link->socket);
    if (cause == ETIMEDOUT)
        return fail_as(error, ERROR_TIMEOUT, "the server did not answer in time");
    return fail(error, cause == EPIPE ? "the server hung up before it had answered"
                                      : "the server sent a malformed answer");
}

// Sends the link's message, and gathers the responses.
static bool exchange(struct link *link, int64_t timeout, struct response_decoder *decoder,
                     struct error *error) {
    if (link->socket < 0)
        return fail(error, "the connection to the server was lost earlier");
    int64_t deadline = clock_now() + timeout + DAEMON_PATIENCE;
    // A daemon that refuses us may hang up first. Its reason is there to read all the same.
    socket_send(link->socket, &(struct iovec){link->message.items, link->message.count}, 1, NULL,
                0);
    while (!decoder->is_done) {
        if (!frame_receive(link->socket, RESPONSE_SIZE_MAX, &link->message, deadline))
            return give_up(link, errno, error);
        if (!response_decode(decoder, buffer_bytes(&link->message)))
            return give_up(link, EBADMSG, error);
    }
    if (decoder->snapshot->failures.count)
        *error = decoder->snapshot->failures.items->error;
    return !decoder->snapshot->failures.count;
}

static bool converse(struct link *link, int64_t timeout, struct process **process,
                     link_listener *listen, void *context, struct error *error) {
    struct snapshot snapshot = {0};
    struct response_decoder decoder = {&snapshot, .take_other = listen, .context = context};
    bool ok = exchange(link, timeout, &decoder, error) &&
              (!process || snapshot.processes.count ||
               fail(error, "the server's answer holds no process"));
    if (process)
        *process = ok ? snapshot.processes.items[--snapshot.processes.count] : NULL;
    response_decoder_free(&decoder);
    snapshot_free(&snapshot);
    return ok;
}

struct process *link_snapshot(struct link *link, struct request *request, struct error *error) {
    request->id = ++link->last_id;
    link->message.count = 0;
    request_encode(request, &link->message);
    struct process *process;
    converse(link, request->timeout, &process, NULL, NULL, error);
    return process;
}

bool link_ask(struct link *link, WIRE(DebuggerRequest) *request, int64_t timeout,
              struct process **process, link_listener *listen, void *context, struct error *error) {
    WIRE(Request) message = WIRE_INIT(REQUEST);
    message.id = ++link->last_id;
    message.timeout_ms = (uint32_t)howmany(timeout, MILLISECOND);
    message.body_case = STACKPEEK__V1__REQUEST__BODY_DEBUGGER;
    message.debugger = request;
    link->message.count = 0;
    frame_pack(&message.base, &link->message);
    return converse(link, timeout, process, listen, context, error);
}
