#include "snapshot/core.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "proto/response.h"
#include "snapshot/child.h"
#include "snapshot/core_worker.h"
#include "target/regular_file.h"

// The worker answers by the deadline. After this much more it is killed.
#define OVERTIME (700 * MILLISECOND)
#define ANSWER_SIZE_MAX (1024 * MIB)

struct core_front {
    struct passed_fds given; // the core, and perhaps the executable
    int sysroot, worker;
    struct text_list debug_dirs;
    struct arena arena;
};

static bool open_given(struct core_front *front, const char *path, struct error *error) {
    struct stat status;
    errno = 0;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    if (fd < 0)
        return fail(error, errno ? "%s: %m" : "%s: it is not a regular file", path);
    front->given.fds[front->given.count++] = fd;
    return true;
}

// Debug files may also lie beside the executable that was given.
static void list_debug_dirs(struct core_front *front, const struct core_paths *paths,
                            struct text_list dirs) {
    front->debug_dirs = (struct text_list){ARENA_NEW(&front->arena, char *, dirs.count + 1)};
    for (size_t i = 0; i < dirs.count; i++)
        front->debug_dirs.items[front->debug_dirs.count++] = dirs.items[i];
    if (!paths->executable)
        return;
    size_t length = (size_t)(path_base(paths->executable) - paths->executable);
    front->debug_dirs.items[front->debug_dirs.count++] =
        arena_copy(&front->arena, length ? paths->executable : ".", length ?: 1);
}

static bool open_all(struct core_front *front, const struct core_paths *paths,
                     struct error *error) {
    if (!open_given(front, paths->core, error) ||
        (paths->executable && !open_given(front, paths->executable, error)))
        return false;
    front->sysroot = open(paths->sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return front->sysroot >= 0 || fail(error, "%s: %m", paths->sysroot ?: "/");
}

static bool serve_open(const struct core_front *front, uint64_t scope, const char *path) {
    struct passed_fds files = {0};
    if (scope == PATH_IN_TARGET)
        add_opened_file(&files, open_in_root(front->sysroot, path));
    else if (scope == PATH_IN_DEBUG_DIR)
        open_in_debug_dirs(&front->debug_dirs, path, &files);
    bool ok = channel_send_parts(front->worker, ANSWER_DONE, 0, &(struct iovec){0}, 1, &files);
    while (files.count)
        close_fd(&files.fds[--files.count]);
    return ok;
}

static bool send_given(const struct core_front *front, size_t index) {
    struct passed_fds one = {{front->given.fds[index]}, index < front->given.count};
    return channel_send_parts(front->worker, ANSWER_DONE, 0, &(struct iovec){0}, 1, &one);
}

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
    bool ok = send_given(front, 0);
    while (ok &&
           (ok = channel_receive(front->worker, &head, &body, ANSWER_SIZE_MAX, NULL, deadline)) &&
           head.kind != ANSWER_DONE)
        ok = head.kind == ASK_OPEN_PATH ? serve_open(front, head.value, buffer_string(&body))
                                        : send_given(front, 1);
    ok = ok && decode(buffer_bytes(&body), snapshot);
    vec_free(&body);
    if (!ok && clock_now() >= deadline)
        return fail_as(error, ERROR_TIMEOUT, "%s: timed out; raise --timeout", path);
    return ok || fail(error, "%s: the worker that was reading it died", path);
}

void core_snapshot(const struct core_paths *paths, const struct request *request,
                   struct snapshot *snapshot) {
    struct core_front front = {.sysroot = -1, .worker = -1};
    struct core_job job = {paths, request, clock_now() + request->timeout};
    struct failure failure = {0};
    list_debug_dirs(&front, paths, request->debug_dirs);
    pid_t child = open_all(&front, paths, &failure.error)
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
    while (front.given.count)
        close_fd(&front.given.fds[--front.given.count]);
    close_fd(&front.sysroot);
    close_fd(&front.worker);
    arena_free(&front.arena);
}
