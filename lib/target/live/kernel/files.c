#include "target/live/kernel/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/live/kernel/procfs.h"
#include "target/regular_file.h"

static int open_proc_link(const struct live_process *process, const char *name) {
    char path[96];
    if (process->living_tid == process->identity.pid)
        return openat(process->identity.directory, name, O_PATH | O_CLOEXEC);
    snprintf(path, sizeof path, "/proc/%d/%s", process->living_tid,
             name); // task/TID has no map_files
    return open(path, O_PATH | O_CLOEXEC);
}

// What follows the root's own path in `path`; NULL if it does not start with that.
static const char *below_root(int root, const char *path) {
    char link[32], prefix[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", root);
    ssize_t length = readlink(link, prefix, sizeof prefix);
    return length > 1 && strncmp(path, prefix, (size_t)length) == 0 && path[length] == '/'
               ? path + length
               : NULL;
}

// `maps` gives a path from the top of the mount namespace, which under chroot is not the root. And
// a file that was mapped before the chroot is outside it.
enum route { ROUTE_FROM_ROOT, ROUTE_FROM_ABOVE_ROOT, ROUTE_FROM_OUR_ROOT, ROUTE_COUNT };

static int open_as_owner(struct live_process *process, enum route route, const char *path) {
    int root = route == ROUTE_FROM_OUR_ROOT ? -1 : open_proc_link(process, "root"), fd = -1;
    if (route == ROUTE_FROM_ABOVE_ROOT)
        path = below_root(root, path);
    // These change the calling thread only, and do nothing unless we may take other ids.
    gid_t gid = (gid_t)setfsgid(process->identity.gid);
    uid_t uid = (uid_t)setfsuid(process->identity.uid);
    if (route == ROUTE_FROM_OUR_ROOT)
        fd = open_regular_file(AT_FDCWD, path);
    else if (path)
        fd = open_in_root(root, path);
    setfsuid(uid);
    setfsgid(gid);
    close_fd(&root);
    return fd;
}

// Overlay and btrfs file systems report another device in `maps` than through stat. A path that
// has not been deleted still names the mapped file, so there the inode is enough.
static int keep_if_mapped(int fd, const struct mapping *mapping, bool is_deleted) {
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) || status.st_ino != mapping->inode ||
                    (is_deleted && status.st_dev != mapping->device)))
        close_fd(&fd);
    return fd;
}

static int open_mapping(struct live_process *process, const struct mapping *mapping,
                        const char *path) {
    char name[64];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = reopen_if_regular(open_proc_link(process, name));
    bool is_deleted = path[undeleted_length(path)];
    for (enum route route = 0; route < ROUTE_COUNT && fd < 0 && !is_deleted; route++)
        fd = keep_if_mapped(open_as_owner(process, route, path), mapping, false);
    if (fd < 0)
        fd = keep_if_mapped(reopen_if_regular(open_proc_link(process, "exe")), mapping, true);
    return fd;
}

int open_mapped_file(struct live_process *process, uint64_t address) {
    pthread_mutex_lock(&process->mappings_lock);
    const struct mapping *found = mappings_find(&process->mappings, address);
    struct mapping mapping = found ? *found : (struct mapping){0};
    char *path = alloc_format("%s", found ? mapping_path(&process->mappings, found) : "");
    pthread_mutex_unlock(&process->mappings_lock);
    int fd = mapping.inode ? open_mapping(process, &mapping, path) : -1;
    free(path);
    return fd;
}

// Anyone may write to /tmp, so another user's file there must not name this process's code.
static int open_perf_map(struct live_process *process) {
    struct buffer status = {0};
    read_file_at(process->identity.directory, "status", &status);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map",
             status_inner_id(buffer_string(&status)) ?: process->identity.pid);
    vec_free(&status);
    int fd = open_as_owner(process, ROUTE_FROM_ROOT, path);
    struct stat file;
    if (fd >= 0 && (fstat(fd, &file) || (file.st_uid && file.st_uid != process->identity.uid)))
        close_fd(&fd);
    return fd;
}

static int open_in_target(struct live_process *process, const char *path) {
    int fd = -1;
    for (enum route route = 0; route < ROUTE_COUNT && fd < 0; route++)
        fd = open_as_owner(process, route, path);
    return fd;
}

void open_named_files(struct live_process *process, const struct text_list *debug_dirs,
                      enum path_scope scope, const char *path, struct passed_fds *files) {
    if (scope == PATH_OF_PERF_MAP)
        return add_opened_file(files, open_perf_map(process));
    if (scope == PATH_IN_TARGET)
        return add_opened_file(files, open_in_target(process, path));
    open_in_debug_dirs(debug_dirs, path, files);
    char *inside = alloc_format(SYSTEM_DEBUG_DIR "/%s", path);
    add_opened_file(files, open_as_owner(process, ROUTE_FROM_ROOT, inside));
    free(inside);
}
