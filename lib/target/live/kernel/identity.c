#include "target/live/kernel/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "target/live/kernel/procfs.h"

bool process_refresh(struct process_identity *identity) {
    enum { REAL, EFFECTIVE, SAVED };
    struct buffer text = {0};
    bool ok = read_file_at(identity->directory, "status", &text);
    if (ok) {
        const char *status = buffer_string(&text);
        unsigned uids[3], gids[3];
        status_ids(status, "Uid", uids);
        status_ids(status, "Gid", gids);
        uint64_t lasting[] = {uids[REAL], uids[SAVED], gids[REAL], gids[SAVED],
                              status_mask(status, "CapPrm")};
        *identity = (struct process_identity){
            .pid = (pid_t)status_number(status, "Tgid"),
            .directory = identity->directory,
            .parent = (pid_t)status_number(status, "PPid"),
            .has_no_memory = !*status_field(status, "VmSize"),
            .has_one_thread = status_number(status, "Threads") == 1,
            .uid = uids[REAL],
            .gid = gids[REAL],
            .is_nested = status_inner_id(status) != 0,
            .has_mixed_ids = !ids_are(uids, uids[REAL]) || !ids_are(gids, gids[REAL]),
            .credentials = hash_bytes(lasting, sizeof lasting)};
    }
    vec_free(&text);
    return ok;
}

bool proc_is_mounted(struct error *error) {
    return lstat("/proc/self", &(struct stat){0}) == 0 ||
           fail(error, "/proc is not mounted: mount -t proc proc /proc");
}

static bool identify(pid_t id, struct process_identity *identity, struct error *error) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", id);
    identity->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (identity->directory >= 0 && process_refresh(identity))
        return true;
    close_fd(&identity->directory);
    if (errno == ENOENT || errno == ESRCH)
        return proc_is_mounted(error) && fail_as(error, ERROR_NO_PROCESS, "no such process");
    return fail_as(error, errno == EMFILE ? ERROR_LIMIT : ERROR_PERMISSION, "cannot read %s: %m",
                   path);
}

bool process_identify(pid_t id, struct process_identity *identity, struct error *error) {
    if (!identify(id, identity, error))
        return false;
    if (identity->pid == id)
        return true;
    close_fd(&identity->directory);
    return identify(identity->pid, identity, error);
}

bool process_exists(const struct process_identity *identity) {
    return faccessat(identity->directory, "stat", F_OK, 0) == 0;
}

bool read_executable(int directory, const char *link, char path[PATH_MAX]) {
    ssize_t length = readlinkat(directory, link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = 0;
    path[undeleted_length(path)] = 0;
    return length > 0;
}

struct name_search {
    const struct text_list *names;
    struct pid_list *found;
    struct buffer command;
};

static void match(void *context, pid_t pid) {
    struct name_search *search = context;
    char path[32], executable[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    search->command.count = 0;
    if (pid == getpid() || !read_file_at(AT_FDCWD, path, &search->command) ||
        !search->command.count)
        return;
    search->command.count--; // the newline
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    bool has_executable = read_executable(AT_FDCWD, path, executable);
    for (size_t i = 0; i < search->names->count; i++)
        if (strcmp(search->names->items[i], buffer_string(&search->command)) == 0 ||
            (has_executable && strcmp(search->names->items[i], path_base(executable)) == 0))
            vec_push(&search->found[i], pid);
}

void processes_named(const struct text_list *names, struct pid_list *found) {
    struct name_search search = {names, found};
    each_process(match, &search);
    vec_free(&search.command);
}
