#include "debugger/front/desk.h"

#include <errno.h>
#include <sys/socket.h>

#include "debugger/worker/vigil.h"
#include "proto/framing.h"

// A worker answers by the deadline even when its target is stuck. After this much more it is
// given up.
#define OVERTIME (700 * MILLISECOND)
#define ANSWER_SIZE_MAX (1024 * MIB)
// A larger buffer is not kept for the next request.
#define KEPT_BUFFER_MAX (256 * KIB)

struct desk {
    struct crew *crew;
    desk_handler *handle;
    void *context;
    pid_t worker, source;
    int socket;
    struct event *readable, *writable, *overdue, *vigil;
    int64_t vigil_end;
    struct buffer unsent, answer;
    size_t sent;
    bool is_asked, has_lost_source;
};

// The clerk opens files with the front's rights, so that a slow file system holds up only itself.
static void run_clerk(int channel, const void *context) {
    const struct desk_setup *setup = context;
    struct named_files files;
    struct error error = {0};
    struct message_head head;
    struct buffer path = {0};
    bool ok = named_files_open(&files, &setup->paths, setup->debug_dirs, &error);
    if (!ok)
        channel_send(channel, ANSWER_ERROR, 0, &error, sizeof error);
    ok = ok && named_files_send_core(&files, channel);
    while (ok && channel_receive(channel, &head, &path, REQUEST_SIZE_MAX, NULL, NO_DEADLINE))
        ok = named_files_answer(&files, channel, &head, buffer_string(&path));
    named_files_close(&files);
    vec_free(&path);
}

static pid_t start_source(const struct desk_setup *setup, struct passed_fds *channels,
                          struct error *error) {
    pid_t child =
        setup->identity
            ? child_start_capturer(&(struct capturer_setup){*setup->identity, setup->debug_dirs,
                                                            setup->crew->task_program},
                                   channels->fds, error)
            : child_start_trusted(run_clerk, setup, channels->fds, error);
    channels->count = child < 0 ? 0 : setup->identity ? CHANNEL_COUNT : 1;
    return child;
}

static void give_up(struct desk *desk) {
    desk->handle(desk->context, desk, NULL, (struct bytes){0});
}

static void on_overdue(evutil_socket_t socket, short what, void *desk) {
    (void)socket, (void)what;
    give_up(desk);
}

// A timer that is due keeps the event loop from sleeping.
static void on_vigil(evutil_socket_t socket, short what, void *context) {
    (void)socket, (void)what;
    struct desk *desk = context;
    if (vigil_goes_on(desk->vigil_end))
        event_add(desk->vigil, &(struct timeval){0});
}

// For the worker's answer, and after that for the caller's next request.
static void stay_awake(struct desk *desk) {
    desk->vigil_end = vigil_begin();
    event_add(desk->vigil, &(struct timeval){0});
}

// A failure shows when we read.
static void on_writable(evutil_socket_t socket, short what, void *context) {
    (void)what;
    struct desk *desk = context;
    ssize_t size = send(socket, desk->unsent.items + desk->sent, desk->unsent.count - desk->sent,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    desk->sent += (size_t)MAX(size, 0);
    if (desk->sent < desk->unsent.count && (size >= 0 || errno == EAGAIN)) {
        event_add(desk->writable, NULL);
        return;
    }
    desk->sent = desk->unsent.count = 0;
    if (desk->unsent.capacity > KEPT_BUFFER_MAX)
        vec_free(&desk->unsent);
}

static void on_readable(evutil_socket_t socket, short what, void *context) {
    (void)what;
    struct desk *desk = context;
    struct buffer *answer = &desk->answer;
    vec_reserve(answer, 64 * KIB);
    ssize_t size =
        recv(socket, answer->items + answer->count, answer->capacity - answer->count, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || !desk->is_asked || (answer->count += (size_t)size) > ANSWER_SIZE_MAX)
        return give_up(desk);
    struct desk_reply reply;
    if (answer->count < sizeof reply)
        return;
    memcpy(&reply, answer->items, sizeof reply);
    if (answer->count - sizeof reply < reply.size)
        return;
    struct buffer whole = *answer;
    *answer = (struct buffer){0};
    desk->is_asked = false;
    desk->has_lost_source |= reply.has_lost_source;
    event_del(desk->overdue);
    stay_awake(desk);
    desk->handle(desk->context, desk, &reply,
                 bytes_slice(buffer_bytes(&whole), sizeof reply, reply.size));
    vec_free(&whole);
}

struct desk *desk_open(const struct desk_setup *setup, struct error *error) {
    struct desk fresh = {setup->crew, setup->handle, setup->context};
    struct desk_worker_setup worker = {{setup->identity ? setup->identity->pid : 0, setup->paths},
                                       setup->crew->cache_limit};
    struct passed_fds channels;
    if ((fresh.source = start_source(setup, &channels, error)) < 0)
        return NULL;
    fresh.worker = child_start_sandboxed(desk_worker_run, &worker, &fresh.socket, error);
    if (fresh.worker >= 0)
        socket_send(fresh.socket, &(struct iovec){"", 1}, 1, channels.fds, channels.count);
    passed_fds_close(&channels);
    if (fresh.worker < 0) {
        child_kill(&setup->crew->graveyard, fresh.source, true);
        return NULL;
    }
    struct desk *desk = memcpy(NEW(struct desk), &fresh, sizeof fresh);
    desk->readable =
        event_new(setup->events, desk->socket, EV_READ | EV_PERSIST, on_readable, desk);
    desk->writable = event_new(setup->events, desk->socket, EV_WRITE, on_writable, desk);
    desk->overdue = evtimer_new(setup->events, on_overdue, desk);
    desk->vigil = evtimer_new(setup->events, on_vigil, desk);
    event_add(desk->readable, NULL);
    return desk;
}

void desk_close(struct desk *desk) {
    child_kill(&desk->crew->graveyard, desk->worker, desk->is_asked);
    child_kill(&desk->crew->graveyard, desk->source, desk->is_asked || desk->has_lost_source);
    event_free(desk->readable);
    event_free(desk->writable);
    event_free(desk->overdue);
    event_free(desk->vigil);
    close_fd(&desk->socket);
    vec_free(&desk->unsent);
    vec_free(&desk->answer);
    free(desk);
}

void desk_send(struct desk *desk, struct desk_job job, struct bytes request) {
    job.size = (uint32_t)request.size;
    buffer_add(&desk->unsent, &job, sizeof job);
    buffer_add(&desk->unsent, request.data, request.size);
    if (request.size) {
        struct timeval left = timeval_of(job.deadline + OVERTIME - clock_now());
        event_add(desk->overdue, &left);
        desk->is_asked = true;
        stay_awake(desk);
    }
    on_writable(desk->socket, EV_WRITE, desk);
}
