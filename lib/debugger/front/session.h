// One connection's debugger requests, in a front: who may ask what, which desk answers, and how
// long snapshots last. It never blocks.
#pragma once

#include "proto/request.h"
#include "snapshot/front/crew.h"
#include "snapshot/front/dispatcher.h"

struct session_setup {
    struct event_base *events;
    struct crew *crew;
    struct caller caller;
    bool is_owner;                  // it has the front's own rights, and so may name files
    size_t *user_desks;             // counts those of all the user's sessions
    void (*on_idle)(void *context); // see session_cancel
    void *context;
};

struct session *session_new(const struct session_setup *setup);
// Ends its snapshots. NULL is fine.
void session_free(struct session *session);

bool session_is_busy(const struct session *session);
// For a session that is not busy. `body` is the request as it came. The handler gets all responses
// in one call, perhaps before this returns.
void session_submit(struct session *session, const struct decoded_request *request,
                    struct bytes body, order_handler *handle, void *context);
// The handler is not called. The session may stay busy while the work finishes unheard, and calls
// `on_idle` after that.
void session_cancel(struct session *session);
