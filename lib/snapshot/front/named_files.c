#include "snapshot/front/named_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "target/regular_file.h"

static bool open_given(struct named_files *files, const char *path, struct error *error) {
    struct stat status;
    errno = 0;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    if (fd < 0)
        return fail(error, errno ? "%s: %m" : "%s: it is not a regular file", path);
    files->given.fds[files->given.count++] = fd;
    return true;
}

// Debug files may also lie beside the executable that was given.
static void list_debug_dirs(struct named_files *files, const struct core_paths *paths,
                            struct text_list dirs) {
    files->debug_dirs = (struct text_list){ARENA_NEW(&files->arena, char *, dirs.count + 1)};
    for (size_t i = 0; i < dirs.count; i++)
        files->debug_dirs.items[files->debug_dirs.count++] = dirs.items[i];
    if (!paths->executable)
        return;
    size_t length = (size_t)(path_base(paths->executable) - paths->executable);
    files->debug_dirs.items[files->debug_dirs.count++] =
        arena_copy(&files->arena, length ? paths->executable : ".", length ?: 1);
}

bool named_files_open(struct named_files *files, const struct core_paths *paths,
                      struct text_list debug_dirs, struct error *error) {
    *files = (struct named_files){.sysroot = -1};
    list_debug_dirs(files, paths, debug_dirs);
    if ((paths->core && !open_given(files, paths->core, error)) ||
        (paths->executable && !open_given(files, paths->executable, error)))
        return false;
    files->sysroot = open(paths->sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return files->sysroot >= 0 || fail(error, "%s: %m", paths->sysroot ?: "/");
}

void named_files_close(struct named_files *files) {
    passed_fds_close(&files->given);
    close_fd(&files->sysroot);
    arena_free(&files->arena);
}

static bool send_given(const struct named_files *files, int channel, size_t index) {
    struct passed_fds one = {{files->given.fds[index]}, index < files->given.count};
    return channel_send_files(channel, 0, &one);
}

bool named_files_send_core(const struct named_files *files, int channel) {
    return send_given(files, channel, 0);
}

bool named_files_answer(const struct named_files *files, int channel,
                        const struct message_head *asked, const char *path) {
    if (asked->kind != ASK_OPEN_PATH)
        return send_given(files, channel, 1);
    struct passed_fds found = {0};
    if (asked->value == PATH_IN_TARGET)
        add_opened_file(&found, open_in_root(files->sysroot, path));
    else if (asked->value == PATH_IN_DEBUG_DIR)
        open_in_debug_dirs(&files->debug_dirs, path, &found);
    bool ok = channel_send_files(channel, 0, &found);
    passed_fds_close(&found);
    return ok;
}
