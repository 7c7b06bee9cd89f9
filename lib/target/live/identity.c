#include "target/live/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "target/live/procfs.h"

static bool identify(pid_t id, struct process_identity *identity, struct error *error) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", id);
    struct buffer text = {0};
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = directory >= 0 && read_file_at(directory, "status", &text);
    if (ok) {
        const char *status = buffer_string(&text);
        *identity = (struct process_identity){.pid = (pid_t)status_number(status, "Tgid"),
                                              .directory = directory,
                                              .uid = (uid_t)status_number(status, "Uid"),
                                              .gid = (gid_t)status_number(status, "Gid"),
                                              .is_nested = status_inner_id(status) != 0};
    } else {
        close_fd(&directory);
        if (errno == ENOENT || errno == ESRCH)
            error_set(error, ERROR_NO_PROCESS, "no such process");
        else
            error_set(error, errno == EMFILE ? ERROR_LIMIT : ERROR_PERMISSION, "cannot read %s: %m",
                      path);
    }
    vec_free(&text);
    return ok;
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

struct name_search {
    int proc;
    const char *name;
    struct pid_list *found;
    struct buffer text;
};

static bool has_command_name(struct name_search *search, pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "%d/comm", pid);
    search->text.count = 0;
    if (!read_file_at(search->proc, path, &search->text) || !search->text.count)
        return false;
    search->text.count--; // the newline
    return strcmp(buffer_string(&search->text), search->name) == 0;
}

static bool has_executable_name(const struct name_search *search, pid_t pid) {
    char path[32], executable[PATH_MAX];
    snprintf(path, sizeof path, "%d/exe", pid);
    ssize_t length = readlinkat(search->proc, path, executable, sizeof executable - 1);
    executable[MAX(length, 0)] = 0;
    executable[undeleted_length(executable)] = 0;
    return length > 0 && strcmp(path_base(executable), search->name) == 0;
}

static void match(void *context, pid_t pid) {
    struct name_search *search = context;
    if (pid != getpid() && (has_command_name(search, pid) || has_executable_name(search, pid)))
        vec_push(search->found, pid);
}

void processes_named(const char *name, struct pid_list *found) {
    struct name_search search = {open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC), name, found};
    each_numbered_entry(search.proc, match, &search);
    vec_free(&search.text);
    close_fd(&search.proc);
}
