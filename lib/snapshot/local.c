#include "snapshot/local.h"

#include "proto/response.h"
#include "snapshot/front/dispatcher.h"

struct local_front {
    struct event_base *events;
    struct dispatcher *dispatcher;
    struct response_decoder decoder;
};

static void take_responses(void *context, struct bytes responses, bool is_last) {
    struct local_front *front = context;
    if (!response_decode_all(&front->decoder, responses))
        vec_push(&front->decoder.snapshot->failures,
                 {0, {ERROR_OTHER, "a worker's answer was malformed"}});
    if (is_last)
        event_base_loopbreak(front->events);
}

struct local_front *local_snapshot(const struct request *request, struct snapshot *snapshot) {
    struct local_front *front = NEW(struct local_front);
    front->events = event_base_new();
    if (!front->events) {
        vec_push(&snapshot->failures, {0, {ERROR_LIMIT, "cannot start an event loop"}});
        free(front);
        return NULL;
    }
    front->dispatcher = dispatcher_new(front->events, false, DEFAULT_CACHE_LIMIT);
    front->decoder.snapshot = snapshot;
    dispatcher_submit(front->dispatcher, &(struct caller){0}, request, take_responses, front);
    event_base_dispatch(front->events);
    dispatcher_dismiss(front->dispatcher);
    response_decoder_free(&front->decoder);
    return front;
}

void local_finish(struct local_front *front) {
    if (!front)
        return;
    dispatcher_free(front->dispatcher);
    event_base_free(front->events);
    free(front);
}
