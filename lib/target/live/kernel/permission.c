#include "target/live/kernel/permission.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/live/kernel/procfs.h"

struct access_facts gather_access_facts(int directory) {
    struct access_facts facts = {.our_uid = geteuid(), .our_gid = getegid()};
    struct buffer ours = {0}, theirs = {0}, yama = {0};
    read_file_at(AT_FDCWD, "/proc/self/status", &ours);
    read_file_at(directory, "status", &theirs);
    read_file_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &yama);
    facts.yama_scope = (int)strtol(buffer_string(&yama), NULL, 10);
    status_ids(buffer_string(&theirs), "Uid", facts.target_uids);
    status_ids(buffer_string(&theirs), "Gid", facts.target_gids);
    uint64_t effective = status_mask(buffer_string(&ours), "CapEff");
    facts.has_ptrace_capability = effective >> CAP_SYS_PTRACE & 1;
    facts.target_has_more_capabilities = status_mask(buffer_string(&theirs), "CapPrm") & ~effective;
    // The files of a process that is not dumpable belong to root.
    struct stat file;
    facts.target_is_dumpable =
        fstatat(directory, "mem", &file, 0) || file.st_uid == facts.target_uids[1];
    vec_free(&ours);
    vec_free(&theirs);
    vec_free(&yama);
    return facts;
}

#define REFUSE(...) error_set(error, ERROR_PERMISSION, "permission denied: " __VA_ARGS__)
#define USE_SUDO "run stackpeek with sudo or CAP_SYS_PTRACE"

void explain_refusal(const struct access_facts *facts, struct error *error) {
    if (facts->yama_scope >= 3)
        REFUSE("Yama's kernel.yama.ptrace_scope is 3, which forbids this even to root; "
               "boot with a lower value");
    else if (facts->has_ptrace_capability)
        REFUSE("CAP_SYS_PTRACE was not enough, so a security module, a seccomp filter or a user "
               "namespace stands in the way; see the audit log, or run stackpeek on the host");
    else if (facts->target_uids[0] != facts->our_uid)
        REFUSE("the process belongs to uid %u and you are uid %u; run stackpeek as that user, "
               "or with sudo or CAP_SYS_PTRACE",
               facts->target_uids[0], facts->our_uid);
    else if (!ids_are(facts->target_uids, facts->our_uid) ||
             !ids_are(facts->target_gids, facts->our_gid))
        REFUSE("the process runs with another group, or is set-user-ID or set-group-ID; " USE_SUDO);
    else if (facts->target_has_more_capabilities)
        REFUSE("the process has capabilities that you lack; " USE_SUDO);
    else if (!facts->target_is_dumpable)
        REFUSE("the process is not dumpable (it changed its ids or called "
               "PR_SET_DUMPABLE); " USE_SUDO);
    else if (facts->yama_scope > 0)
        REFUSE("Yama's kernel.yama.ptrace_scope is %d; " USE_SUDO
               ", or set `sysctl kernel.yama.ptrace_scope=0`",
               facts->yama_scope);
    else
        REFUSE("a security module or a seccomp filter forbids ptrace; see the audit log, "
               "or " USE_SUDO);
}
