#include "target/live/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/regular_file.h"

static int open_proc_link(const struct live_process *process, const char *name) {
    char path[96];
    if (process->living_tid == process->identity.pid)
        return openat(process->identity.directory, name, O_PATH | O_CLOEXEC);
    snprintf(path, sizeof path, "/proc/%d/%s", process->living_tid,
             name); // task/TID has no map_files
    return open(path, O_PATH | O_CLOEXEC);
}

// Absolute symbolic links stay inside the target's root, from Linux 5.6 on.
static int open_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (handle < 0 && (errno == ENOSYS || errno == EPERM))
        handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return reopen_if_regular(handle);
}

static void open_as_owner(struct live_process *process, const char *path,
                          struct passed_fds *files) {
    int root = open_proc_link(process, "root");
    // These change the calling thread only, and do nothing unless we may take other ids.
    gid_t gid = (gid_t)setfsgid(process->identity.gid);
    uid_t uid = (uid_t)setfsuid(process->identity.uid);
    int inside = open_in_root(root, path);
    // `maps` gives the paths of a process under chroot as we see them.
    add_opened_file(files, inside >= 0 ? inside : open_regular_file(AT_FDCWD, path));
    setfsuid(uid);
    setfsgid(gid);
    close_fd(&root);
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
    if (fd < 0 && !is_deleted) {
        struct passed_fds files = {0};
        open_as_owner(process, path, &files);
        fd = keep_if_mapped(files.count ? files.fds[0] : -1, mapping, false);
    }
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

void open_named_files(struct live_process *process, const struct text_list *debug_dirs,
                      enum path_scope scope, const char *path, struct passed_fds *files) {
    if (scope == PATH_IN_TARGET)
        return open_as_owner(process, path, files);
    open_in_debug_dirs(debug_dirs, path, files);
    char *inside = alloc_format(SYSTEM_DEBUG_DIR "/%s", path);
    open_as_owner(process, inside, files);
    free(inside);
}
