#include "snapshot/core.h"

#include "proto/response.h"
#include "snapshot/front/child.h"
#include "snapshot/front/named_files.h"
#include "snapshot/worker/core_worker.h"

struct core_front {
    struct named_files files;
    int worker;
};

static bool decode(struct bytes responses, struct snapshot *snapshot) {
    struct response_decoder decoder = {snapshot};
    bool ok = response_decode_all(&decoder, responses);
    response_decoder_free(&decoder);
    return ok;
}

static bool serve(const struct core_front *front, const char *path, int64_t deadline,
                  struct snapshot *snapshot, struct error *error) {
    struct message_head head;
    struct buffer body = {0};
    bool ok = named_files_send_core(&front->files, front->worker);
    while (ok &&
           (ok = channel_receive(front->worker, &head, &body, ANSWER_SIZE_MAX, NULL, deadline)) &&
           head.kind != ANSWER_DONE)
        ok = named_files_answer(&front->files, front->worker, &head, buffer_string(&body));
    ok = ok && decode(buffer_bytes(&body), snapshot);
    vec_free(&body);
    if (!ok && clock_now() >= deadline)
        return fail_as(error, ERROR_TIMEOUT, "%s: timed out; raise --timeout", path);
    return ok || fail(error, "%s: the worker that was reading it died", path);
}

void core_snapshot(const struct core_paths *paths, const struct request *request,
                   struct snapshot *snapshot) {
    struct core_front front = {.worker = -1};
    struct core_job job = {paths, request, clock_now() + request->timeout};
    struct failure failure = {0};
    pid_t child = named_files_open(&front.files, paths, request->debug_dirs, &failure.error)
                      ? child_start_sandboxed(core_worker_run, &job, &front.worker, &failure.error)
                      : -1;
    bool ok =
        child > 0 && serve(&front, paths->core, job.deadline + OVERTIME, snapshot, &failure.error);
    if (!ok)
        vec_push(&snapshot->failures, failure);
    if (child > 0) {
        struct graveyard graveyard = {0};
        child_kill(&graveyard, child, !ok);
        graveyard_collect(&graveyard, true);
        vec_free(&graveyard.graves);
    }
    named_files_close(&front.files);
    close_fd(&front.worker);
}
