#include "snapshot/worker/core_worker.h"

#include <sys/stat.h>

#include "proto/response.h"
#include "snapshot/stacks/assemble.h"
#include "snapshot/stacks/capture.h"
#include "target/core/core.h"
#include "target/live/channel.h"

struct core_worker {
    struct core_opener opener;
    int front;
    struct core core;
    struct module_cache modules;
    struct process_view view;
};

static bool receive_files(int front, struct passed_fds *files) {
    struct message_head head;
    return socket_receive(front, &head, sizeof head, files, NO_DEADLINE);
}

static void open_path(struct core_opener *opener, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    int front = CONTAINER_OF(opener, struct core_worker, opener)->front;
    if (channel_send(front, ASK_OPEN_PATH, scope, path, strlen(path)))
        receive_files(front, files);
}

static int open_executable(struct core_opener *opener) {
    int front = CONTAINER_OF(opener, struct core_worker, opener)->front;
    struct passed_fds files = {0};
    if (channel_send(front, ASK_OPEN_MAPPING, 0, NULL, 0))
        receive_files(front, &files);
    return files.count ? files.fds[0] : -1;
}

struct process *core_process(struct core *core, int fd, struct process_view *view,
                             const struct request *asked, struct error *error) {
    struct request request = *asked;
    request.stop = STOP_AUTO;
    request.engine = ENGINE_NATIVE;
    int64_t pause;
    if (!capture_threads(view, &request, &pause, error))
        return NULL;
    struct process *process = assemble_process(view, &request, core->target.deadline);
    struct stat status = {0};
    fstat(fd, &status);
    process->time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    process->is_core = true;
    process->crash = core->layout.crash;
    core_note_damage(core);
    vec_each (note, &core->notes)
        vec_push(&process->notes, *note);
    return process;
}

void core_worker_run(int front, const void *context) {
    static struct core_worker worker;
    const struct core_job *job = context;
    struct passed_fds given = {0};
    if (!receive_files(front, &given) || !given.count)
        return;
    worker.front = front;
    worker.opener = (struct core_opener){open_path, open_executable, job->paths->executable};
    struct error error = {0}, named;
    struct buffer out = {0};
    view_init(&worker.view, &worker.core.target, &worker.modules, 0);
    struct process *process =
        core_open(&worker.core, given.fds[0], &worker.opener, job->deadline, &error)
            ? core_process(&worker.core, given.fds[0], &worker.view, job->request, &error)
            : NULL;
    error_set(&named, error.code, "%s: %s", job->paths->core, error.message);
    if (process)
        response_encode_process(job->request->id, process, &out);
    else
        response_encode_error(job->request->id, 0, &named, false, &out);
    channel_send(front, ANSWER_DONE, 0, out.items, out.count);
    vec_free(&out);
    process_free(process);
    view_free(&worker.view);
    module_cache_free(&worker.modules);
    core_close(&worker.core);
}
