#include "debugger/caller/link.h"

#include "base/io.h"
#include "proto/request.h"

void link_close(struct link *link) {
    close_fd(&link->socket);
    vec_free(&link->message);
}

// Sends the link's message, and gathers the responses.
static bool exchange(struct link *link, int64_t timeout, struct response_decoder *decoder,
                     struct error *error) {
    if (link->socket < 0)
        return fail(error, "the connection to the server was lost earlier");
    int64_t deadline = clock_now() + timeout + DAEMON_PATIENCE;
    const char *problem = daemon_exchange(link->socket, &link->message, deadline, decoder);
    if (problem) {
        close_fd(&link->socket); // what is left of this answer would pass for the next
        return fail_as(error, clock_now() >= deadline ? ERROR_TIMEOUT : ERROR_OTHER,
                       "the server %s", problem);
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

// Cancelling what was never asked gets an empty answer, unless the connection is refused.
static bool is_admitted(struct link *link, struct error *error) {
    link->message.count = 0;
    link->last_id++;
    request_encode_finish(link->last_id, link->last_id, &link->message);
    return converse(link, DEFAULT_TIMEOUT, NULL, NULL, NULL, error);
}

bool link_connect(struct link *link, const struct daemon_choices *daemons, struct error *error) {
    struct error later;
    for (size_t i = 0; i < daemons->count; i++) {
        link->socket =
            daemon_connect(daemons->paths[i], !daemons->is_named, DEFAULT_TIMEOUT, error);
        if (link->socket >= 0 && (daemons->is_named || is_admitted(link, error)))
            return true;
        if (link->socket >= 0)
            error = &later; // a refusal says more than the next daemon's absence
        link_close(link);
    }
    return false;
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
