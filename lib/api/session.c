#include "api/session.h"

#include <sys/socket.h>
#include <unistd.h>

#include "api/launch.h"

static stackpeek_session *keep_if_linked(stackpeek_session *session) {
    session->opener = getpid();
    if (session->link.socket >= 0)
        return session;
    free(session);
    return NULL;
}

static stackpeek_session *open_private(struct error *error) {
    stackpeek_session *session = NEW(stackpeek_session);
    session->link.socket = launch_server(&session->server, error);
    return keep_if_linked(session);
}

stackpeek_session *stackpeek_open(stackpeek_error *error) {
    return GUARDED(NO_GUARD, error, open_private);
}

static stackpeek_session *connect_to_daemon(const char *path, struct error *error) {
    stackpeek_session *session = NEW(stackpeek_session);
    struct daemon_choices daemons = daemon_choices(path);
    link_connect(&session->link, &daemons, error);
    return keep_if_linked(session);
}

stackpeek_session *stackpeek_connect(const char *socket, stackpeek_error *error) {
    return GUARDED(NO_GUARD, error, connect_to_daemon, socket);
}

void stackpeek_close(stackpeek_session *session) {
    if (!session)
        return;
    bool is_ours = session->opener == getpid();
    if (is_ours) // a forked child may hold the socket too
        shutdown(session->link.socket, SHUT_RDWR);
    link_close(&session->link);
    if (is_ours && session->server)
        collect_server(session->server);
    free(session);
}
