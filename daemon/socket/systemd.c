#include "daemon/socket/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/io.h"

enum { FIRST_PASSED_FD = 3 };

static int socket_option(int socket, int name) {
    int value = -1;
    getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

long systemd_passed_count(void) {
    bool is_for_us = strtol(getenv("LISTEN_PID") ?: "", NULL, 10) == getpid();
    return is_for_us ? strtol(getenv("LISTEN_FDS") ?: "", NULL, 10) : 0;
}

bool systemd_take_socket(int *socket, struct error *error) {
    if (systemd_passed_count() != 1 || socket_option(FIRST_PASSED_FD, SO_DOMAIN) != AF_UNIX ||
        socket_option(FIRST_PASSED_FD, SO_TYPE) != SOCK_STREAM ||
        socket_option(FIRST_PASSED_FD, SO_ACCEPTCONN) != 1)
        return fail(error, "the socket unit must pass one Unix stream socket, with Accept=no");
    *socket = FIRST_PASSED_FD;
    fcntl(*socket, F_SETFD, FD_CLOEXEC);
    fcntl(*socket, F_SETFL, fcntl(*socket, F_GETFL) | O_NONBLOCK);
    return true;
}

void systemd_notify(const char *news) {
    const char *path = getenv("NOTIFY_SOCKET") ?: "";
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strlen(path);
    if ((*path != '/' && *path != '@') || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length);
    if (*path == '@') // an abstract name
        *address.sun_path = 0;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, news, strlen(news), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close_fd(&fd);
}
