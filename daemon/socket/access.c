#include "daemon/socket/access.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/common/log.h"

#define REFUSE(...) fail_as(error, ERROR_PERMISSION, "permission denied: " __VA_ARGS__)

static void read_groups(int socket, gid_t main_group, struct id_list *groups) {
    socklen_t size = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); // fails, and gives the size
    vec_reserve(groups, size / sizeof(gid_t));
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups->items, &size) == 0)
        groups->count = size / sizeof(gid_t);
    vec_push(groups, main_group);
}

// Unlike `ns/user`, the map can be read without the right to trace the process.
static bool shares_user_namespace(const struct process_identity *process) {
    struct buffer ours = {0}, theirs = {0};
    read_file_at(AT_FDCWD, "/proc/self/uid_map", &ours);
    read_file_at(process->directory, "uid_map", &theirs);
    bool is_same = bytes_equal(buffer_bytes(&ours), buffer_bytes(&theirs));
    vec_free(&ours);
    vec_free(&theirs);
    return is_same;
}

static bool is_for(const struct grant *grant, const struct peer *peer) {
    vec_each (group, &peer->groups)
        if (id_list_has(&grant->groups, *group))
            return true;
    return id_list_has(&grant->users, peer->uid);
}

bool peer_admit(struct peer *peer, int socket, const struct config *config, struct error *error) {
    *peer = (struct peer){config};
    struct ucred credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
        return REFUSE("cannot tell who is calling: %m");
    peer->pid = credentials.pid;
    peer->uid = credentials.uid;
    read_groups(socket, credentials.gid, &peer->groups);
    // A caller elsewhere would mean other processes by the same ids. One in a namespace above ours
    // has no id here at all.
    struct process_identity process = {.directory = -1};
    struct error problem;
    bool is_known = process_identify(peer->pid, &process, &problem);
    if (!is_known && peer->pid)
        return problem.code == ERROR_NO_PROCESS
                   ? REFUSE("the caller has exited, or /proc hides it from the daemon")
                   : REFUSE("cannot tell who is calling: %s", problem.message);
    bool is_here = is_known && !process.is_nested;
    // The kernel would not let a process reach out of its user namespace either.
    bool is_trusted_user = peer->uid == 0 || peer->uid == geteuid();
    peer->is_owner = is_here && is_trusted_user && shares_user_namespace(&process);
    close_fd(&process.directory);
    if (!is_here)
        return REFUSE("this daemon serves only callers in its own PID namespace");
    vec_each (grant, &config->grants)
        if (is_for(grant, peer))
            return true;
    if (is_trusted_user)
        return peer->is_owner || REFUSE("a caller in another user namespace needs a grant");
    return REFUSE("this daemon serves root, its own user (uid %u) and those that its --config file "
                  "grants, and you are uid %u",
                  geteuid(), peer->uid);
}

void peer_free(struct peer *peer) {
    vec_free(&peer->groups);
}

// `reason` names the grants that apply.
static unsigned rights_of(const struct peer *peer, const struct process_identity *process,
                          struct buffer *reason) {
    if (peer->is_owner) {
        buffer_text(reason, peer->uid ? "as the daemon's own user" : "as root");
        return RIGHTS_ALL;
    }
    unsigned rights = 0;
    vec_each (grant, &peer->config->grants)
        if (is_for(grant, peer) && selector_matches(&grant->targets, process)) {
            buffer_format(reason, "%s [grant %s]", rights ? " and" : "by", grant->name);
            rights |= grant->rights;
        }
    return rights;
}

static bool check_rights(const struct peer *peer, unsigned rights, unsigned needed,
                         struct error *error) {
    unsigned missing = needed & ~rights;
    if (!rights)
        return REFUSE("no grant lets uid %u see this process", peer->uid);
    if (missing & RIGHT_FILES)
        return REFUSE("a grant does not let you name files or directories for the daemon to open");
    return !missing || REFUSE("this needs \"allow = %s\" in your grant", right_name(missing));
}

static unsigned judge(void *context, const struct process_identity *process, unsigned needed,
                      enum occasion occasion, struct error *error) {
    const struct peer *peer = context;
    struct buffer reason = {0};
    unsigned rights = rights_of(peer, process, &reason);
    bool ok = check_rights(peer, rights, needed, error);
    if (!ok)
        log_refusal("refused uid %u (pid %d) process %d: %s", peer->uid, peer->pid, process->pid,
                    error->message);
    else if (occasion == OCCASION_START)
        log_line("allowed uid %u (pid %d) process %d %s", peer->uid, peer->pid, process->pid,
                 buffer_string(&reason));
    vec_free(&reason);
    return ok ? rights : 0;
}

struct caller peer_as_caller(struct peer *peer) {
    return (struct caller){peer->uid, judge, peer};
}
