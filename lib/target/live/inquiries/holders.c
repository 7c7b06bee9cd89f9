#include "target/live/inquiries/holders.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/live/kernel/procfs.h"

// Only a look at every descriptor on the machine finds a pipe's other end, so the search is cut
// off.
#define PIPE_SEARCH_TIME (20 * MILLISECOND)

void holder_search_free(struct holder_search *search) {
    vec_free(&search->locks);
    vec_free(&search->children);
    vec_free(&search->neighbours);
}

// "3: POSIX  ADVISORY  WRITE 812 fe:00:1234 0 EOF", followed by its waiters, which have "->" after
// the number. A lock of an open file description has -1 for its process.
pid_t find_lock_holder(struct holder_search *search, const char *fd_path) {
    struct statx file;
    if (statx(search->process->tasks, fd_path, AT_STATX_DONT_SYNC, STATX_INO, &file))
        return 0;
    if (!search->locks.count)
        read_file_at(AT_FDCWD, "/proc/locks", &search->locks);
    long holder = 0, found = 0;
    for (const char *at = buffer_string(&search->locks), *end; (end = strchr(at, '\n'));
         at = end + 1) {
        char line[160], pid[16], inode[24];
        snprintf(line, sizeof line, "%.*s", (int)(end - at), at);
        const char *arrow = strstr(line, "->");
        if (sscanf(arrow ?: line, "%*s %*s %*s %*s %15s %*[^:]:%*[^:]:%23s", pid, inode) != 2)
            holder = 0;
        else if (!arrow)
            holder = strtol(pid, NULL, 10);
        else if (strtol(pid, NULL, 10) == search->process->identity.pid &&
                 strtoull(inode, NULL, 10) == file.stx_ino)
            found = !found || found == holder ? holder : -1;
    }
    return (pid_t)MAX(found, 0);
}

struct fd_search {
    int directory;
    const char *pipe;
    int64_t deadline;
    bool is_found;
};

// The link's own mode tells how the descriptor was opened.
static void check_fd(void *context, pid_t fd) {
    struct fd_search *search = context;
    char name[16], link[48] = "";
    struct stat status;
    snprintf(name, sizeof name, "%d", fd);
    search->is_found =
        search->is_found || (clock_now() < search->deadline &&
                             readlinkat(search->directory, name, link, sizeof link - 1) > 0 &&
                             strcmp(link, search->pipe) == 0 &&
                             fstatat(search->directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                             status.st_mode & S_IRUSR);
}

static bool reads_pipe(const struct holder_search *search, pid_t pid, const char *pipe) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    struct fd_search fds = {open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), pipe, search->deadline};
    struct stat status;
    if (fds.directory >= 0 && fstat(fds.directory, &status) == 0 &&
        status.st_uid == search->process->identity.uid) {
        check_fd(&fds, STDIN_FILENO);
        if (!fds.is_found)
            each_numbered_entry(fds.directory, check_fd, &fds);
    }
    close_fd(&fds.directory);
    return fds.is_found;
}

static void add_pid(void *list, pid_t pid) {
    vec_push((struct pid_list *)list, pid);
}

static int nearest_first(const void *a, const void *b, void *pid) {
    return COMPARE(abs(*(const pid_t *)a - *(pid_t *)pid), abs(*(const pid_t *)b - *(pid_t *)pid));
}

// The ends of a pipe mostly belong to processes that were started together.
pid_t find_pipe_reader(struct holder_search *search, const char *pipe) {
    pid_t own = search->process->identity.pid;
    struct pid_list *all = &search->neighbours;
    if (!search->deadline) {
        search->deadline = clock_now() + PIPE_SEARCH_TIME;
        each_process(add_pid, all);
        if (all->count)
            qsort_r(all->items, all->count, sizeof own, nearest_first, &own);
    }
    vec_each (pid, all)
        if (*pid != own && clock_now() < search->deadline && reads_pipe(search, *pid, pipe))
            return *pid;
    return 0;
}

static void add_children(void *context, pid_t tid) {
    struct holder_search *search = context;
    char path[32];
    snprintf(path, sizeof path, "%d/children", tid);
    struct buffer text = {0};
    read_file_at(search->process->tasks, path, &text);
    char *at = buffer_string(&text);
    for (long child; (child = strtol(at, &at, 10)) > 0;)
        vec_push(&search->children, (pid_t)child);
    vec_free(&text);
}

// The ids of `pid` from our PID namespace inwards; how many there are.
static size_t ids_of(pid_t pid, long ids[], size_t count_max) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    struct buffer text = {0};
    read_file_at(AT_FDCWD, path, &text);
    char *at = (char *)status_field(buffer_string(&text), "NSpid");
    size_t count = 0;
    while (count < count_max && (ids[count] = strtol(at, &at, 10)) > 0)
        count++;
    vec_free(&text);
    return count;
}

pid_t find_child(struct holder_search *search, pid_t id) {
    const struct live_process *process = search->process;
    if (id && !process->identity.is_nested)
        return id;
    if (!search->has_children) {
        // A descriptor of its own, since a survey may be listing the threads too.
        int tasks = openat(process->identity.directory, "task", O_RDONLY | O_CLOEXEC);
        each_numbered_entry(tasks, add_children, search);
        close_fd(&tasks);
        search->has_children = true;
    }
    if (!id)
        return search->children.count == 1 ? search->children.items[0] : 0;
    long ids[33];
    size_t depth = ids_of(process->identity.pid, ids, COUNT_OF(ids));
    vec_each (child, &search->children)
        if (depth && ids_of(*child, ids, depth) == depth && ids[depth - 1] == id)
            return *child;
    return 0;
}
