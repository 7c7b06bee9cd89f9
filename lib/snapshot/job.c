#include "snapshot/job.h"

#include <errno.h>
#include <sys/socket.h>

#include "proto/request.h"
#include "proto/response.h"
#include "snapshot/worker.h"

// A worker answers by the deadline even when its target is stuck. After this much more it is
// killed.
#define OVERTIME (700 * MILLISECOND)
#define ANSWER_SIZE_MAX (1024 * MIB)

struct job {
    struct job_setup setup;
    struct event *event;
    struct buffer unsent, answer;
    size_t sent, framed; // `framed` bytes of the answer are whole frames
    int64_t worker_time;
};

static void release(struct job *job, bool is_capturer_lost, bool is_worker_lost) {
    event_free(job->event);
    crew_release(job->setup.crew, job->setup.team, is_capturer_lost, is_worker_lost);
}

static void destroy(struct job *job) {
    vec_free(&job->unsent);
    vec_free(&job->answer);
    free(job);
}

static void answer_with_error(struct job *job, const struct error *error) {
    job->answer.count = 0;
    response_encode_error(job->setup.request->id, job->setup.team.capturer->identity.pid, error,
                          false, &job->answer);
}

// The process may have left its cgroup or called exec, and the rules may have been reloaded.
static bool may_still_answer(const struct job *job, struct error *error) {
    const struct job_setup *setup = &job->setup;
    struct process_identity now = setup->team.capturer->identity;
    if (setup->rights == RIGHTS_ALL)
        return true;
    return (process_refresh(&now) || fail_as(error, ERROR_NO_PROCESS, "the process has exited")) &&
           caller_rights(setup->caller, &now, setup->rights, OCCASION_ANSWER, error);
}

static void finish(struct job *job, bool is_capturer_lost, bool is_worker_lost) {
    struct error error;
    if (!may_still_answer(job, &error))
        answer_with_error(job, &error);
    release(job, is_capturer_lost, is_worker_lost);
    job->setup.finished(job->setup.context, job, buffer_bytes(&job->answer), is_worker_lost);
    destroy(job);
}

static void give_up(struct job *job, enum error_code code, const char *message) {
    struct error error;
    error_set(&error, code, "%s", message);
    answer_with_error(job, &error);
    finish(job, true, true);
}

// Whether the frame of length zero, and the outcome after it, have arrived.
static bool is_answered(struct job *job) {
    for (size_t left; (left = job->answer.count - job->framed) > FRAME_HEAD_SIZE;) {
        size_t size = frame_size(job->answer.items + job->framed);
        if (!size || size > left - FRAME_HEAD_SIZE)
            return !size;
        job->framed += FRAME_HEAD_SIZE + size;
    }
    return false;
}

static bool would_block(ssize_t result) {
    return result < 0 && errno == EAGAIN;
}

static bool send_more(struct job *job, int socket) {
    ssize_t size = send(socket, job->unsent.items + job->sent, job->unsent.count - job->sent,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    job->sent += (size_t)MAX(size, 0);
    return size >= 0 || would_block(size);
}

static bool receive_more(struct job *job, int socket) {
    struct buffer *answer = &job->answer;
    vec_reserve(answer, 64 * KIB);
    ssize_t size =
        recv(socket, answer->items + answer->count, answer->capacity - answer->count, MSG_DONTWAIT);
    answer->count += (size_t)MAX(size, 0);
    return size > 0 || would_block(size);
}

static void on_ready(evutil_socket_t socket, short what, void *context);

static void wait_for_worker(struct job *job) {
    short what = job->sent < job->unsent.count ? EV_WRITE : EV_READ;
    event_assign(job->event, job->setup.events, job->setup.team.worker->socket, what, on_ready,
                 job);
    struct timeval left = timeval_of(job->setup.deadline + OVERTIME - clock_now());
    event_add(job->event, &left);
}

static void on_ready(evutil_socket_t socket, short what, void *context) {
    struct job *job = context;
    if (!(what & (EV_READ | EV_WRITE)))
        return give_up(job, ERROR_TIMEOUT, "timed out while reading its files");
    if (!(what & EV_WRITE ? send_more(job, socket) : receive_more(job, socket)))
        return give_up(job, ERROR_OTHER, "the worker that was reading it died");
    if (job->answer.count > ANSWER_SIZE_MAX)
        return give_up(job, ERROR_LIMIT, "its snapshot is larger than the limit of 1 GiB");
    if (!is_answered(job))
        return wait_for_worker(job);
    bool is_capturer_lost = job->answer.items[job->framed + FRAME_HEAD_SIZE] != JOB_CAPTURER_USABLE;
    job->answer.count = job->framed;
    finish(job, is_capturer_lost, false);
}

struct job *job_start(const struct job_setup *setup) {
    struct job *job = NEW(struct job);
    job->setup = *setup;
    job->event = event_new(setup->events, -1, 0, on_ready, job);
    const struct capturer *capturer = setup->team.capturer;
    struct request own = *setup->request;
    own.pids = &capturer->identity.pid;
    own.pid_count = 1;
    own.names.count = 0;
    request_encode(&own, &job->unsent);
    // An idle worker's socket is empty, so this cannot block. A failure shows when we read.
    struct job_head head = {capturer->serial, setup->deadline, setup->rights, setup->is_bare};
    int socket = setup->team.worker->socket;
    socket_send(socket, &(struct iovec){&head, sizeof head}, 1, capturer->channels, CHANNEL_COUNT);
    send_more(job, socket);
    wait_for_worker(job);
    return job;
}

void job_abort(struct job *job) {
    release(job, true, true);
    destroy(job);
}

bool job_is_stalled(struct job *job) {
    clockid_t clock;
    int64_t before = job->worker_time;
    if (clock_getcpuclockid(job->setup.team.worker->child, &clock) == 0)
        job->worker_time = clock_read(clock);
    return job->worker_time == before;
}
