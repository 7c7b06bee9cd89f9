#include "target/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int reopen_if_regular(int handle) {
    struct stat status;
    int fd = -1;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // O_NONBLOCK: wait for no lease
    }
    close_fd(&handle);
    return fd;
}

int open_regular_file(int directory, const char *path) {
    return reopen_if_regular(openat(directory, path, O_PATH | O_CLOEXEC));
}

int open_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (handle < 0 && (errno == ENOSYS || errno == EPERM))
        handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return reopen_if_regular(handle);
}

static bool is_same_file(int a, int b) {
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void add_opened_file(struct passed_fds *files, int fd) {
    for (size_t i = 0; i < files->count && fd >= 0; i++)
        if (is_same_file(files->fds[i], fd))
            close_fd(&fd);
    if (fd >= 0 && files->count < PASSED_FDS_MAX)
        files->fds[files->count++] = fd;
    else
        close_fd(&fd);
}

// libdebuginfod's cache has ID/debuginfo where other directories have .build-id/I/D.debug.
static void open_in_debuginfod_cache(const char *directory, const char *path,
                                     struct passed_fds *files) {
    char head[3], tail[129];
    if (sscanf(path, ".build-id/%2[0-9a-f]/%128[0-9a-f]", head, tail) != 2)
        return;
    char *full = alloc_format("%s/%s%s/debuginfo", directory, head, tail);
    add_opened_file(files, open_regular_file(AT_FDCWD, full));
    free(full);
}

void open_in_debug_dirs(const struct text_list *debug_dirs, const char *path,
                        struct passed_fds *files) {
    for (size_t i = 0; i <= debug_dirs->count; i++) {
        const char *directory = i < debug_dirs->count ? debug_dirs->items[i] : SYSTEM_DEBUG_DIR;
        char *full = alloc_format("%s/%s", directory, path);
        if (!strstr(full + strlen(directory), "/../"))
            add_opened_file(files, open_regular_file(AT_FDCWD, full));
        free(full);
        if (i < debug_dirs->count)
            open_in_debuginfod_cache(directory, path, files);
    }
}
