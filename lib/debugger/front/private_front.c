#include "debugger/front/private_front.h"

#include "base/io.h"
#include "debugger/front/session.h"
#include "proto/debugger.h"
#include "proto/response.h"
#include "snapshot/front/dispatcher.h"

struct front {
    int socket;
    struct event_base *events;
    struct event *readable;
    struct dispatcher *dispatcher;
    struct session *session;
    size_t desks;
    struct buffer message;
};

static void send_responses(void *context, struct bytes responses, bool is_last) {
    struct front *front = context;
    if (!socket_send(front->socket, &(struct iovec){(void *)responses.data, responses.size}, 1,
                     NULL, 0))
        event_base_loopbreak(front->events);
    if (is_last)
        event_add(front->readable, NULL);
}

static void take_request(struct front *front, struct arena *arena) {
    struct decoded_request request;
    struct error error;
    bool ok = request_decode(buffer_bytes(&front->message), arena, &request, &error);
    // The BPF iterator takes longer to load than a plain snapshot takes. It pays once all of every
    // thread's registers are wanted.
    struct crew *crew = dispatcher_crew(front->dispatcher);
    if (ok && request.debugger && request.debugger->subject_case == SUBJECT(PID) &&
        crew->task_program == PROGRAM_NOT_LOADED)
        crew->task_program = task_program_load();
    if (ok && request.debugger)
        return session_submit(front->session, &request, buffer_bytes(&front->message),
                              send_responses, front);
    if (ok && !request.is_cancel) {
        dispatcher_submit(front->dispatcher, &(struct caller){0}, &request.snapshot, send_responses,
                          front);
        return;
    }
    front->message.count = 0;
    response_encode_last(request.snapshot.id, ok ? NULL : &error, &front->message);
    send_responses(front, buffer_bytes(&front->message), true);
}

static void on_readable(evutil_socket_t socket, short what, void *context) {
    (void)what;
    struct front *front = context;
    struct arena arena = {0};
    if (frame_receive(socket, REQUEST_SIZE_MAX, &front->message, NO_DEADLINE))
        take_request(front, &arena);
    else
        event_base_loopbreak(front->events);
    arena_free(&arena);
}

void private_front_run(int socket) {
    struct front front = {socket, event_base_new()};
    if (!front.events)
        return;
    front.dispatcher = dispatcher_new(front.events, false, DEFAULT_CACHE_LIMIT);
    dispatcher_crew(front.dispatcher)->is_lasting = true;
    front.session = session_new(&(struct session_setup){
        front.events, dispatcher_crew(front.dispatcher), {0}, true, &front.desks});
    front.readable = event_new(front.events, socket, EV_READ, on_readable, &front);
    event_add(front.readable, NULL);
    event_base_dispatch(front.events);
    session_free(front.session);
    dispatcher_free(front.dispatcher);
    event_free(front.readable);
    event_base_free(front.events);
    vec_free(&front.message);
}
