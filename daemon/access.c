#include "daemon/access.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "target/live/identity.h"

// A caller elsewhere would mean other processes by the same ids. One in a namespace above ours has
// no id here at all.
static bool is_in_other_pid_namespace(pid_t caller) {
    struct process_identity identity;
    if (!caller || !process_identify(caller, &identity, NULL))
        return !caller;
    close_fd(&identity.directory);
    return identity.is_nested;
}

bool access_check(int socket, struct error *error) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
        return fail_as(error, ERROR_PERMISSION, "cannot tell who is calling: %m");
    if (peer.uid != 0 && peer.uid != geteuid())
        return fail_as(error, ERROR_PERMISSION,
                       "permission denied: this daemon serves only root and its own user (uid %u), "
                       "and the caller is uid %u; use sudo or --no-daemon",
                       geteuid(), peer.uid);
    if (is_in_other_pid_namespace(peer.pid))
        return fail_as(
            error, ERROR_PERMISSION,
            "the caller is in another PID namespace, where process ids differ; use --no-daemon");
    return true;
}
