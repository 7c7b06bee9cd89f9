#include "client/recording/stream.h"

#include <signal.h>

#include "base/io.h"
#include "proto/request.h"
#include "snapshot/front/dispatcher.h"

static void take_part(void *context, struct process *part) {
    struct stream *stream = context;
    stream->has_parts = true;
    stream->take(stream->context, part);
}

void stream_init(struct stream *stream, const struct selection *selection,
                 void (*take)(void *context, struct process *part), void *context) {
    *stream = (struct stream){.events = event_base_new(),
                              .reader = {take_part, stream},
                              .selection = selection,
                              .take = take,
                              .context = context,
                              .socket = -1};
    if (!stream->events)
        exit(EXIT_UNREADABLE); // libevent has said why
}

static void end_with(struct stream *stream, const char *problem) {
    struct failure failure = {0};
    error_set(&failure.error, ERROR_OTHER, "%s", problem ?: "");
    if (problem)
        vec_push(&stream->reader.snapshot.failures, failure);
    event_base_loopbreak(stream->events);
}

static size_t feed(struct stream *stream, struct bytes responses) {
    size_t used = part_reader_feed(&stream->reader, responses);
    if (stream->reader.is_malformed || stream->reader.decoder.is_done)
        end_with(stream, stream->reader.is_malformed ? "the recording's data was malformed" : NULL);
    return used;
}

static void on_responses(void *context, struct bytes responses, bool is_last) {
    struct stream *stream = context;
    stream->order = is_last ? NULL : stream->order;
    feed(stream, responses);
}

static void record_here(struct stream *stream) {
    raise_descriptor_limit(); // each thread's files stay open between ticks
    struct dispatcher *dispatcher = dispatcher_new(stream->events, false, DEFAULT_CACHE_LIMIT);
    stream->order = dispatcher_submit(dispatcher, &(struct caller){0}, &stream->selection->request,
                                      on_responses, stream);
    event_base_dispatch(stream->events);
    dispatcher_free(dispatcher);
}

static void on_daemon(evutil_socket_t socket, short what, void *context) {
    struct stream *stream = context;
    struct buffer *input = &stream->input;
    if (!(what & EV_READ))
        return end_with(stream, "the daemon has stopped answering");
    if (read_some(socket, input, 64 * KIB) <= 0)
        return end_with(stream, "the daemon hung up before the recording was over");
    buffer_drop(input, feed(stream, buffer_bytes(input)));
}

static void send_to_daemon(struct stream *stream, struct buffer *message) {
    socket_send(stream->socket, &(struct iovec){message->items, message->count}, 1, NULL, 0);
    vec_free(message);
}

static bool record_through(struct stream *stream, const char *path, bool must_be_trusted) {
    const struct request *request = &stream->selection->request;
    struct failure failure = {0};
    stream->socket = daemon_connect(path, must_be_trusted, request->timeout, &failure.error);
    if (stream->socket < 0) {
        vec_push(&stream->reader.snapshot.failures, failure);
        return false;
    }
    struct buffer message = {0};
    request_encode(request, &message);
    send_to_daemon(stream, &message);
    struct event *readable =
        event_new(stream->events, stream->socket, EV_READ | EV_PERSIST, on_daemon, stream);
    struct timeval patience = timeval_of(recording_patience(request) + 2 * SECOND);
    event_add(readable, &patience);
    event_base_dispatch(stream->events);
    event_free(readable);
    close_fd(&stream->socket);
    stream->input.count = 0;
    return stream->has_parts || stream->interrupts;
}

static void record_somewhere(struct stream *stream) {
    struct daemon_choices daemons = selection_daemons(stream->selection);
    for (size_t i = 0; i < daemons.count; i++) {
        if (record_through(stream, daemons.paths[i], !daemons.is_named) || daemons.is_named)
            return;
        part_reader_free(&stream->reader);
    }
    record_here(stream);
}

void stream_interrupt(struct stream *stream) {
    if (stream->interrupts++) {
        event_base_loopbreak(stream->events);
    } else if (stream->order) {
        order_finish(stream->order);
    } else {
        struct buffer message = {0};
        uint64_t id = stream->selection->request.id;
        stream->reader.decoder.side_id = id + 1;
        request_encode_finish(id + 1, id, &message);
        send_to_daemon(stream, &message);
    }
}

static void on_signal(evutil_socket_t signal, short what, void *context) {
    (void)what;
    struct stream *stream = context;
    // `timeout` and service managers may send theirs twice.
    if (signal == SIGINT || !stream->interrupts)
        stream_interrupt(stream);
}

void stream_run(struct stream *stream) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct event *handlers[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        handlers[i] = evsignal_new(stream->events, signals[i], on_signal, stream);
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN) // as under nohup
            event_add(handlers[i], NULL);
    }
    record_somewhere(stream);
    // What was recorded is written out, whatever comes.
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&blocked, signals[i]);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(handlers[i]);
}

void stream_free(struct stream *stream) {
    part_reader_free(&stream->reader);
    vec_free(&stream->input);
    event_base_free(stream->events);
}
