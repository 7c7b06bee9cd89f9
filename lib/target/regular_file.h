// Opening files whose paths come from a target: only regular files, and each of them once.
#pragma once

#include "base/io.h"
#include "model/request.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

// Turns an O_PATH descriptor, which it closes, into a readable one; -1 unless the file is regular.
int reopen_if_regular(int handle);
// The same for a path.
int open_regular_file(int directory, const char *path);
// The same with `root` for /. Absolute symbolic links stay inside it, from Linux 5.6 on.
int open_in_root(int root, const char *path);

// Takes over `fd`, which may be -1, unless the list is full or holds that file already.
void add_opened_file(struct passed_fds *files, int fd);

// Adds `path` from each of `debug_dirs` and from the system's. It may not climb out of them.
void open_in_debug_dirs(const struct text_list *debug_dirs, const char *path,
                        struct passed_fds *files);
