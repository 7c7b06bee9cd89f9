#include "debugger/worker/desk_worker.h"

#include <malloc.h>
#include <poll.h>

#include "debugger/space/given_stack.h"
#include "debugger/worker/answer.h"
#include "debugger/worker/vigil.h"
#include "dwarf/sections.h"
#include "proto/request.h"
#include "proto/response.h"
#include "snapshot/stacks/capture.h"
#include "target/live/remote.h"

// What one connection's snapshots of one process may hold before another is refused.
#define RETAINED_SIZE_MAX (1024 * MIB)
enum { JOBS_PER_TRIM = 256 };

struct desk_worker {
    struct desk_worker_setup setup;
    struct remote source;
    struct module_cache modules;
    // For the requests that are not about a snapshot.
    struct process_view view;
    bool has_view;
    struct described described;
    struct buffer description; // the module list that it was made from
    // From a clerk.
    struct passed_fds given;
    bool has_given;
    struct core_opener opener;
    struct core core;
    VEC(struct retained *) snapshots;
    size_t jobs;
};

static void drop_view(struct desk_worker *worker) {
    view_free(&worker->view);
    described_free(&worker->described);
    worker->view = (struct process_view){0};
    worker->has_view = false;
}

// A clerk begins by saying whether it could open what it was told to.
static bool hear_clerk(struct desk_worker *worker, struct error *error) {
    struct remote *source = &worker->source;
    struct buffer *body = &source->answers[CHANNEL_FILES];
    struct message_head head;
    if (worker->has_given)
        return true;
    bool is_heard = channel_receive(source->channels[CHANNEL_FILES], &head, body, sizeof *error,
                                    &worker->given, source->target.deadline);
    worker->has_given = is_heard && head.kind == ANSWER_DONE;
    source->is_lost[CHANNEL_FILES] = !worker->has_given;
    if (!is_heard)
        error_set(error, ERROR_TIMEOUT, "timed out while opening its files");
    else if (!worker->has_given)
        memcpy(error, body->items, sizeof *error);
    return worker->has_given;
}

static bool describe(struct desk_worker *worker, const struct question *question) {
    const WIRE(ModuleList) *list = question->message->module_list;
    struct listed_module *modules =
        ARENA_NEW(question->arena, struct listed_module, list->n_entries);
    for (size_t i = 0; i < list->n_entries; i++) {
        const WIRE(ModuleList__Entry) *entry = list->entries[i];
        modules[i] = (struct listed_module){wire_text(question->arena, entry->path),
                                            wire_text(question->arena, entry->build_id),
                                            entry->start, entry->end, entry->offset};
    }
    view_init(&worker->view, &worker->described.target, &worker->modules, 0);
    return described_init(&worker->described,
                          &(struct description){list->arch, NULL, modules, list->n_entries},
                          &worker->source.target, question->error) &&
           view_survey(&worker->view, question->error);
}

// The last list is kept, since a caller has many stacks of one process as a rule.
static bool view_list(struct desk_worker *worker, struct question *question) {
    struct buffer packed = {0};
    frame_pack(&question->message->module_list->base, &packed);
    if (!bytes_equal(buffer_bytes(&packed), buffer_bytes(&worker->description)) ||
        !worker->has_view)
        drop_view(worker);
    vec_free(&worker->description);
    worker->description = packed;
    question->described = &worker->described;
    return worker->has_view = worker->has_view ||
                              (hear_clerk(worker, question->error) && describe(worker, question));
}

// An unwinding finds out for itself whether the mappings have changed.
static bool view_process(struct desk_worker *worker, const struct question *question) {
    if (worker->has_view && question->message->action_case == ACTION(UNWIND))
        return true;
    if (!worker->view.target)
        view_init(&worker->view, &worker->source.target, &worker->modules, 0);
    return worker->has_view = survey_anew(&worker->view, question->error);
}

static void open_for_core(struct core_opener *opener, enum path_scope scope, const char *path,
                          struct passed_fds *files) {
    struct target *source = &CONTAINER_OF(opener, struct desk_worker, opener)->source.target;
    source->open_path(source, scope, path, files);
}

static int open_executable(struct core_opener *opener) {
    struct target *source = &CONTAINER_OF(opener, struct desk_worker, opener)->source.target;
    return source->open_mapping(source, &(struct mapping){0});
}

static struct retained *take_core(struct desk_worker *worker, const struct question *question) {
    if (!hear_clerk(worker, question->error))
        return NULL;
    const struct core_paths *paths = &worker->setup.subject.paths;
    const int *fds = worker->given.fds;
    worker->opener = (struct core_opener){open_for_core, open_executable, paths->executable};
    struct error error = {0};
    struct retained *retained =
        core_open(&worker->core, fds[0], &worker->opener, question->deadline, &error)
            ? retain_core(&worker->core, fds[0], &worker->modules, question->request, &error)
            : NULL;
    error_set(question->error, error.code, "%s: %s", paths->core, error.message);
    return retained;
}

static struct retained *take_process(struct desk_worker *worker, const struct question *question) {
    size_t size = 0;
    vec_each (retained, &worker->snapshots)
        size += retained_size(*retained);
    if (size > RETAINED_SIZE_MAX) {
        error_set(question->error, ERROR_LIMIT,
                  "your snapshots of this process hold over 1 GiB, so release one");
        return NULL;
    }
    struct remote *source = &worker->source;
    // There may have been an exec since the view, and the memory that it reads, were opened.
    int channels[CHANNEL_COUNT];
    memcpy(channels, source->channels, sizeof channels);
    remote_free(source);
    remote_init(source, source->target.pid, channels, capture_deadline(question->deadline));
    worker->has_view = false;
    struct retained *retained =
        retain_process(&source->target, &worker->modules, question->request, question->rights,
                       question->deadline, question->error);
    if (!retained || !*source->error.message)
        return retained;
    *question->error = source->error;
    retained_free(retained);
    return NULL;
}

static bool retain(struct desk_worker *worker, const struct question *question, uint64_t handle) {
    struct retained *retained =
        worker->setup.subject.pid ? take_process(worker, question) : take_core(worker, question);
    if (!retained)
        return false;
    vec_push(&worker->snapshots, retained);
    if (question->message->retain->with_process)
        response_encode_process(question->request->id, retained->process, question->out);
    WIRE(Retained) message = WIRE_INIT(RETAINED);
    message.snapshot = retained->handle = handle;
    response_encode_body(question->request->id, RESPONSE_BODY(RETAINED), &message, question->out);
    return true;
}

static bool act(const struct question *question, struct process_view *view,
                struct retained *retained) {
    switch (question->message->action_case) {
    case ACTION(UNWIND):
        return answer_unwind(question, view);
    case ACTION(LIST_FRAMES):
        return answer_frames(question, retained);
    case ACTION(LIST_VARIABLES):
        return answer_variables(question, retained);
    case ACTION(SYMBOLIZE):
        answer_symbolize(question, view);
        return true;
    case ACTION(LIST_MODULES):
        answer_modules(question, view);
        return true;
    case ACTION(LIST_THREADS):
        answer_threads(question, retained);
        return true;
    default:
        answer_memory(question, retained);
        return true;
    }
}

static bool answer(struct desk_worker *worker, struct question *question, uint64_t new_handle) {
    const WIRE(DebuggerRequest) *asked = question->message;
    worker->source.target.deadline = worker->core.target.deadline = question->deadline;
    if (asked->action_case == ACTION(RETAIN))
        return retain(worker, question, new_handle);
    if (asked->subject_case == SUBJECT(PID))
        return view_process(worker, question) && act(question, &worker->view, NULL);
    if (asked->subject_case == SUBJECT(MODULE_LIST))
        return view_list(worker, question) && act(question, &worker->view, NULL);
    vec_each (retained, &worker->snapshots)
        if ((*retained)->handle == asked->snapshot)
            return act(question, &(*retained)->view, *retained);
    return fail(question->error, "the worker has lost the snapshot");
}

static bool serve(struct desk_worker *worker, int front, const struct desk_job *job,
                  struct bytes body) {
    struct arena arena = {0};
    struct buffer out = {0};
    struct error error = {0};
    struct decoded_request request;
    bool ok = request_decode(body, &arena, &request, &error) &&
              answer(worker,
                     &(struct question){request.debugger, &request.snapshot, job->deadline,
                                        job->rights, NULL, &arena, &out, &error},
                     job->new_handle);
    response_encode_last(request.snapshot.id, ok ? NULL : &error, &out);
    const bool *is_lost = worker->source.is_lost;
    struct desk_reply reply = {out.count, !ok, is_lost[CHANNEL_THREADS] || is_lost[CHANNEL_FILES]};
    ok = socket_send(front, (struct iovec[]){{&reply, sizeof reply}, {out.items, out.count}}, 2,
                     NULL, 0);
    vec_free(&out);
    arena_free(&arena);
    return ok;
}

static void tidy(struct desk_worker *worker, const struct desk_job *job) {
    size_t left = 0, before = worker->snapshots.count;
    vec_each (retained, &worker->snapshots) {
        bool is_kept = false;
        for (size_t i = 0; i < SNAPSHOTS_MAX; i++)
            is_kept |= job->handles[i] == (*retained)->handle;
        if (is_kept)
            worker->snapshots.items[left++] = *retained;
        else
            retained_free(*retained);
    }
    worker->snapshots.count = left;
    if (left == before && ++worker->jobs % JOBS_PER_TRIM)
        return;
    // Snapshots point into the modules.
    if (!left && module_cache_size(&worker->modules) + view_size(&worker->view) >
                     worker->setup.cache_limit) {
        drop_view(worker);
        module_cache_free(&worker->modules);
    }
    if (left != before)
        malloc_trim(0);
}

static void keep_vigil(int front) {
    for (int64_t end = vigil_begin(); vigil_goes_on(end);)
        if (ppoll(&(struct pollfd){front, POLLIN}, 1, &(struct timespec){0}, NULL))
            return;
}

// Reads until `input` starts with a whole job.
static bool receive_job(int front, struct buffer *input, struct desk_job *job) {
    for (;;) {
        if (input->count >= sizeof *job && memcpy(job, input->items, sizeof *job) &&
            input->count >= sizeof *job + job->size)
            return true;
        if (read_some(front, input, 64 * KIB) <= 0)
            return false;
    }
}

void desk_worker_run(int front, const void *setup) {
    static struct desk_worker worker;
    worker.setup = *(const struct desk_worker_setup *)setup;
    struct passed_fds channels = {0};
    char byte;
    if (!socket_receive(front, &byte, 1, &channels, NO_DEADLINE) || !channels.count)
        return;
    channels.fds[CHANNEL_FILES] = channels.fds[channels.count - 1];
    remote_init(&worker.source, worker.setup.subject.pid, channels.fds, NO_DEADLINE);
    debug_sections_want_locations();
    struct buffer input = {0};
    for (struct desk_job job; receive_job(front, &input, &job);) {
        tidy(&worker, &job);
        if (job.size &&
            !serve(&worker, front, &job, bytes_slice(buffer_bytes(&input), sizeof job, job.size)))
            break;
        buffer_drop(&input, sizeof job + job.size);
        if (!input.count)
            keep_vigil(front);
    }
    vec_free(&input);
}
