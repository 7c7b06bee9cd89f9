#include "daemon/socket/listener.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/socket/systemd.h"
#include "snapshot/connection.h"

enum { SOCKET_TYPE = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

static bool remove_if_stale(const struct sockaddr_un *address, struct error *error) {
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file))
        return true;
    if (!S_ISSOCK(file.st_mode))
        return fail(error, "%s exists and is not a socket", path);
    int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
    bool is_stale =
        connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED;
    close_fd(&probe);
    if (!is_stale)
        return fail(error, "another program is listening at %s", path);
    return unlink(path) == 0 || fail(error, "cannot remove the stale socket %s: %m", path);
}

bool listener_open(struct listener *listener, const char *path, struct error *error) {
    *listener = (struct listener){0};
    if (systemd_passed_count())
        return systemd_take_socket(&listener->fd, error);
    struct sockaddr_un address;
    if (!socket_address(path, &address, error) || !remove_if_stale(&address, error))
        return false;
    *listener = (struct listener){path, socket(AF_UNIX, SOCKET_TYPE, 0)};
    // Anyone may connect, and so learn why they are refused. Peer credentials decide.
    mode_t mask = umask(0111);
    bool ok = bind(listener->fd, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener->fd, SOMAXCONN) == 0 && lstat(path, &listener->file) == 0;
    umask(mask);
    if (!ok)
        close_fd(&listener->fd);
    return ok || fail(error, "cannot listen at %s: %m", path);
}

void listener_close(struct listener *listener) {
    struct stat file;
    if (listener->path && lstat(listener->path, &file) == 0 &&
        file.st_ino == listener->file.st_ino && file.st_dev == listener->file.st_dev)
        unlink(listener->path);
    close_fd(&listener->fd);
}
