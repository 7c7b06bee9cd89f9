#include "snapshot/front/job.h"

#include <errno.h>
#include <sys/socket.h>

#include "proto/request.h"
#include "proto/response.h"
#include "snapshot/worker/worker.h"

struct job {
    struct job_setup setup;
    struct event *event;
    struct buffer unsent, answer;
    size_t sent, framed; // `framed` bytes of the answer are whole frames
    int64_t worker_time;
    bool is_hurried;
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

static bool is_recording(const struct job *job) {
    return job->setup.request->recording.rate;
}

static void expect_part(struct job *job) {
    job->setup.deadline = clock_now() + recording_patience(job->setup.request);
}

// The process may have left its cgroup or called exec, and the rules may have been reloaded.
static bool may_still_answer(const struct job *job, bool is_last, struct error *error) {
    const struct job_setup *setup = &job->setup;
    struct process_identity now = setup->team.capturer->identity;
    if (setup->rights == RIGHTS_ALL)
        return true;
    bool exists = process_refresh(&now);
    // A recording never reaches beyond an exec, and often ends with its process.
    if (is_recording(job) && (!exists || (now.has_no_memory && (is_last || now.has_one_thread))))
        return true;
    return (exists || fail_as(error, ERROR_NO_PROCESS, "the process has exited")) &&
           caller_rights(setup->caller, &now, setup->rights, OCCASION_ANSWER, error);
}

static void conclude(struct job *job, enum job_end end) {
    job->setup.finished(job->setup.context, job, buffer_bytes(&job->answer), end);
    destroy(job);
}

static void finish(struct job *job, bool is_capturer_lost, enum job_end end) {
    struct error error;
    if (!may_still_answer(job, true, &error)) {
        answer_with_error(job, &error);
        end = end == JOB_WANTS_SUCCESSOR ? JOB_ANSWERED : end;
    }
    release(job, is_capturer_lost, end == JOB_LOST_WORKER);
    conclude(job, end);
}

static void give_up(struct job *job, enum error_code code, const char *message) {
    struct error error;
    error_set(&error, code, "%s", message);
    answer_with_error(job, &error);
    finish(job, true, JOB_LOST_WORKER);
}

// False if that was the end of the job.
static bool pass_on_part(struct job *job) {
    struct error error;
    if (!may_still_answer(job, false, &error)) {
        answer_with_error(job, &error);
        release(job, true, true);
        conclude(job, JOB_ANSWERED);
        return false;
    }
    struct buffer *answer = &job->answer;
    job->setup.progressed(job->setup.context, bytes_slice(buffer_bytes(answer), 0, job->framed));
    size_t used = job->framed + FRAME_HEAD_SIZE + 1;
    buffer_drop(answer, used);
    job->framed = 0;
    expect_part(job);
    return true;
}

// Whether the frame of length zero, and the outcome after it, have arrived.
static bool is_answered(struct job *job) {
    struct cursor cursor = cursor_at(buffer_bytes(&job->answer), job->framed);
    for (struct bytes body; frame_take(&cursor, &body); job->framed = cursor.offset)
        if (!body.size)
            return cursor_left(&cursor);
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
    while (is_answered(job)) {
        enum job_outcome outcome = (uint8_t)job->answer.items[job->framed + FRAME_HEAD_SIZE];
        if (outcome == JOB_GOES_ON && is_recording(job)) {
            if (!pass_on_part(job))
                return;
            continue;
        }
        bool must_restart = outcome == JOB_MUST_RESTART && is_recording(job);
        job->answer.count = job->framed;
        job_hurry(job);
        return finish(job, outcome != JOB_CAPTURER_USABLE && !must_restart,
                      must_restart ? JOB_WANTS_SUCCESSOR : JOB_ANSWERED);
    }
    wait_for_worker(job);
}

void job_hurry(struct job *job) {
    if (!is_recording(job) || job->is_hurried)
        return;
    job->is_hurried = true;
    buffer_char(&job->unsent, 0);
    send_more(job, job->setup.team.worker->socket);
}

struct job *job_start(const struct job_setup *setup) {
    struct job *job = NEW(struct job);
    job->setup = *setup;
    if (is_recording(job))
        expect_part(job);
    job->event = event_new(setup->events, -1, 0, on_ready, job);
    const struct capturer *capturer = setup->team.capturer;
    struct request own = *setup->request;
    own.pids = &capturer->identity.pid;
    own.pid_count = 1;
    own.names.count = 0;
    own.recording.duration = setup->duration;
    request_encode(&own, &job->unsent);
    struct job_head head = {.capturer_serial = capturer->serial,
                            .deadline = job->setup.deadline,
                            .rights = setup->rights,
                            .is_bare = setup->is_bare,
                            .is_first = !capturer->used_at,
                            .is_last = capturer->is_for_one_job,
                            .is_optional = setup->is_optional};
    struct worker *worker = setup->team.worker;
    for (size_t i = 0; i < RETIRED_MAX && worker->retired.count; i++)
        head.retired[i] = worker->retired.items[--worker->retired.count];
    // These sockets are empty, so nothing here can block. A failure shows when we read.
    if (head.is_first) // which gives it work while the worker gets ready
        channel_send(capturer->channels[CHANNEL_THREADS], ASK_SURVEY, 0, NULL, 0);
    int socket = worker->socket;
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
