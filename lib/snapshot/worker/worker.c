#include "snapshot/worker/worker.h"

#include <malloc.h>

#include "model/redact.h"
#include "proto/request.h"
#include "proto/response.h"
#include "snapshot/stacks/assemble.h"
#include "snapshot/stacks/capture.h"
#include "snapshot/worker/recorder.h"

// By then the front has let the capturer go.
#define VIEW_LIFETIME (120 * SECOND)

struct watched {
    uint64_t capturer_serial;
    int64_t used_at;
    size_t size;
    bool is_spent; // its capturer has gone
    struct remote remote;
    struct process_view view;
};

struct worker {
    size_t cache_limit;
    struct module_cache modules;
    VEC(struct watched *) watched; // least recently used first
};

static uint64_t search_key_of(const struct request *request) {
    uint64_t key = 0;
    for (size_t i = 0; i < request->debug_dirs.count; i++)
        key = key * 31 +
              hash_bytes(request->debug_dirs.items[i], strlen(request->debug_dirs.items[i]));
    return key;
}

static struct watched *take_out(struct worker *worker, size_t index) {
    struct watched **at = worker->watched.items + index, *taken = *at;
    memmove(at, at + 1, (--worker->watched.count - index) * sizeof(struct watched *));
    return taken;
}

static struct watched *watch(struct worker *worker, const struct job_head *job,
                             const struct request *request) {
    struct watched *watched = NULL;
    for (size_t i = 0; i < worker->watched.count && !watched; i++)
        if (worker->watched.items[i]->capturer_serial == job->capturer_serial)
            watched = take_out(worker, i);
    if (!watched) {
        watched = NEW(struct watched);
        watched->capturer_serial = job->capturer_serial;
        view_init(&watched->view, &watched->remote.target, &worker->modules,
                  search_key_of(request));
    }
    watched->used_at = clock_now();
    vec_push(&worker->watched, watched);
    return watched;
}

static void forget(struct worker *worker, size_t index) {
    struct watched *watched = take_out(worker, index);
    view_free(&watched->view);
    free(watched);
}

// Views go first, being cheap to rebuild. Modules can only go once no view points to them.
static void trim_caches(struct worker *worker) {
    if (worker->watched.count && (*vec_last(&worker->watched))->is_spent)
        forget(worker, worker->watched.count - 1);
    size_t modules = module_cache_size(&worker->modules), size = modules;
    vec_each (watched, &worker->watched)
        size += (*watched)->size;
    bool is_over = size > worker->cache_limit;
    while (worker->watched.count &&
           (size > worker->cache_limit ||
            clock_now() - worker->watched.items[0]->used_at > VIEW_LIFETIME)) {
        size -= worker->watched.items[0]->size;
        forget(worker, 0);
    }
    if (modules > worker->cache_limit)
        module_cache_free(&worker->modules);
    if (is_over)
        malloc_trim(0);
}

static void answer(struct watched *watched, const struct job_head *job,
                   const struct request *request, struct buffer *out) {
    struct error error = {0};
    int64_t time = clock_read(CLOCK_REALTIME), pause;
    bool ok = capture_threads(&watched->view, request, &pause, &error);
    if (!ok || *watched->remote.error.message)
        return response_encode_error(request->id, *request->pids,
                                     ok ? &watched->remote.error : &error, false, out);
    watched->remote.target.deadline = job->deadline;
    struct process *process =
        assemble_process(&watched->view, request, job->is_bare ? NO_NAMES : job->deadline);
    process->time = time;
    process->pause = pause;
    process_redact(process, job->rights);
    if (process->threads.count)
        response_encode_process(request->id, process, out);
    else
        response_encode_error(
            request->id, *request->pids,
            &(struct error){ERROR_NO_PROCESS, "its threads exited during the snapshot"}, false,
            out);
    process_free(process);
}

// Empties `out`.
static bool send_answer(int front, struct buffer *out, enum job_outcome outcome) {
    buffer_add(out, (uint8_t[FRAME_HEAD_SIZE + 1]){[FRAME_HEAD_SIZE] = outcome},
               FRAME_HEAD_SIZE + 1);
    struct iovec all = {out->items, out->count};
    out->count = 0;
    return socket_send(front, &all, 1, NULL, 0);
}

struct reporting {
    int front;
    uint64_t id;
    unsigned rights;
    struct buffer *out;
};

static bool report_part(void *context, struct process *part, bool is_last) {
    const struct reporting *to = context;
    process_redact(part, to->rights);
    response_encode_process(to->id, part, to->out);
    process_free(part);
    return is_last || send_answer(to->front, to->out, JOB_GOES_ON);
}

static enum job_outcome record(struct watched *watched, int front, const struct job_head *job,
                               const struct request *request, struct buffer *out) {
    struct error error;
    enum recording_end end = recorder_run(
        &(struct recorder_setup){&watched->remote, &watched->view, request, job->is_bare, front,
                                 report_part,
                                 &(struct reporting){front, request->id, job->rights, out}},
        &error);
    if (end == RECORDING_FAILED && !(job->is_optional && error.code == ERROR_NO_PROCESS))
        response_encode_error(request->id, *request->pids, &error, false, out);
    return end == RECORDING_MUST_RESTART ? JOB_MUST_RESTART : JOB_CAPTURER_USABLE;
}

static enum job_outcome run_job(struct worker *worker, int front, const struct job_head *job,
                                const struct request *request, const int channels[CHANNEL_COUNT],
                                struct buffer *out) {
    struct watched *watched = watch(worker, job, request);
    remote_init(&watched->remote, *request->pids, channels, capture_deadline(job->deadline));
    watched->remote.is_survey_asked = job->is_first;
    enum job_outcome outcome = JOB_CAPTURER_USABLE;
    if (request->recording.rate)
        outcome = record(watched, front, job, request, out);
    else
        answer(watched, job, request, out);
    watched->size = view_size(&watched->view);
    remote_free(&watched->remote);
    // Without the files channel, modules may have been taken for missing.
    if (watched->remote.is_lost[CHANNEL_FILES])
        watched->size = worker->cache_limit + 1;
    bool is_lost =
        watched->remote.is_lost[CHANNEL_THREADS] || watched->remote.is_lost[CHANNEL_FILES];
    watched->is_spent = job->is_last;
    return is_lost ? JOB_CAPTURER_LOST : outcome;
}

static void forget_retired(struct worker *worker, const struct job_head *job) {
    for (size_t i = 0; i < RETIRED_MAX && job->retired[i]; i++)
        for (size_t at = worker->watched.count; at--;)
            if (worker->watched.items[at]->capturer_serial == job->retired[i])
                forget(worker, at);
}

static bool serve_one(struct worker *worker, int front) {
    struct job_head job;
    struct passed_fds channels = {0};
    struct buffer body = {0}, out = {0};
    struct arena arena = {0};
    struct decoded_request request;
    bool ok = socket_receive(front, &job, sizeof job, &channels, NO_DEADLINE) &&
              channels.count == CHANNEL_COUNT &&
              frame_receive(front, 2 * REQUEST_SIZE_MAX, &body, NO_DEADLINE) &&
              request_decode(buffer_bytes(&body), &arena, &request, NULL);
    ok = ok && send_answer(front, &out,
                           run_job(worker, front, &job, &request.snapshot, channels.fds, &out));
    if (ok)
        forget_retired(worker, &job);
    if (ok && request.snapshot.recording.rate)
        ok = socket_receive(front, &(char){0}, 1, NULL, NO_DEADLINE);
    passed_fds_close(&channels);
    vec_free(&body);
    vec_free(&out);
    arena_free(&arena);
    return ok;
}

void worker_run(int front, size_t cache_limit) {
    static struct worker worker;
    worker.cache_limit = cache_limit;
    while (serve_one(&worker, front))
        trim_caches(&worker);
}
