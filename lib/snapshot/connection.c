#include "snapshot/connection.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "proto/request.h"

char *default_socket_path(bool is_for_root) {
    const char *directory = is_for_root ? "/run/stackpeek" : getenv("XDG_RUNTIME_DIR");
    return directory && *directory ? alloc_format("%s/stackpeek.sock", directory) : NULL;
}

static void add_choice(struct daemon_choices *choices, const char *path) {
    if (path)
        snprintf(choices->paths[choices->count++], sizeof *choices->paths, "%s", path);
}

struct daemon_choices daemon_choices(const char *named) {
    const char *variable = secure_getenv(SOCKET_VARIABLE);
    struct daemon_choices choices = {0};
    add_choice(&choices, named ?: variable && *variable ? variable : NULL);
    choices.is_named = choices.count;
    for (int is_for_root = 1; is_for_root >= 0 && !choices.is_named; is_for_root--) {
        char *path = default_socket_path(is_for_root);
        add_choice(&choices, path);
        free(path);
    }
    return choices;
}

bool socket_address(const char *path, struct sockaddr_un *address, struct error *error) {
    *address = (struct sockaddr_un){AF_UNIX};
    if (!*path || strlen(path) >= sizeof address->sun_path)
        return fail(error, "a socket's path must have 1 to %zu bytes",
                    sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, strlen(path));
    return true;
}

static bool connect_to(int fd, const char *path, bool must_be_trusted, int64_t timeout,
                       struct error *error) {
    struct sockaddr_un address;
    if (!socket_address(path, &address, error))
        return false;
    struct timeval limit = timeval_of(timeout); // for a daemon that has stopped accepting
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (connect(fd, (struct sockaddr *)&address, sizeof address))
        return fail(error, "cannot reach the daemon at %s: %m", path);
    struct ucred peer;
    if (must_be_trusted &&
        (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
         (peer.uid != 0 && peer.uid != geteuid())))
        return fail(error, "another user listens at %s", path);
    return true;
}

int daemon_connect(const char *path, bool must_be_trusted, int64_t timeout, struct error *error) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!connect_to(fd, path, must_be_trusted, timeout, error))
        close_fd(&fd);
    return fd;
}

const char *daemon_exchange(int fd, struct buffer *message, int64_t deadline,
                            struct response_decoder *decoder) {
    // A daemon that refuses us may hang up first. Its reason is there to read all the same.
    socket_send(fd, &(struct iovec){message->items, message->count}, 1, NULL, 0);
    while (!decoder->is_done) {
        if (!frame_receive(fd, RESPONSE_SIZE_MAX, message, deadline))
            return errno == ETIMEDOUT ? "did not answer in time"
                   : errno == EPIPE   ? "hung up before it had answered"
                                      : "does not speak stackpeek's protocol";
        if (!response_decode(decoder, buffer_bytes(message)))
            return "sent a malformed answer";
    }
    return NULL;
}

static bool ask(int fd, const char *path, const struct request *request, int64_t deadline,
                struct snapshot *snapshot, struct error *error) {
    struct response_decoder decoder = {snapshot};
    struct buffer message = {0};
    request_encode(request, &message);
    const char *problem = daemon_exchange(fd, &message, deadline, &decoder);
    vec_free(&message);
    response_decoder_free(&decoder);
    if (problem)
        return fail(error, "the daemon at %s %s", path, problem);
    const struct failure *refusal = snapshot->failures.count ? snapshot->failures.items : NULL;
    if (refusal && !refusal->pid && refusal->error.code != ERROR_NO_PROCESS)
        return fail_as(error, refusal->error.code, "the daemon at %s refused: %s", path,
                       refusal->error.message);
    return true;
}

bool daemon_snapshot(const char *path, bool must_be_trusted, const struct request *request,
                     struct snapshot *snapshot, struct error *error) {
    int64_t deadline = clock_now() + request->timeout + DAEMON_PATIENCE;
    int fd = daemon_connect(path, must_be_trusted, request->timeout, error);
    bool ok = fd >= 0 && ask(fd, path, request, deadline, snapshot, error);
    close_fd(&fd);
    if (!ok)
        snapshot_free(snapshot);
    return ok;
}
