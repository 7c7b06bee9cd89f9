// Opens the files that a process maps or names, without trusting their paths. Each function gives
// regular files only: a FIFO or a device at the path is never opened.
#pragma once

#include "target/live/kernel/process.h"

// The file mapped at `address`, or -1.
int open_mapped_file(struct live_process *process, uint64_t address);

// See `enum path_scope`. Inside the target, files are opened with its owner's rights.
void open_named_files(struct live_process *process, const struct text_list *debug_dirs,
                      enum path_scope scope, const char *path, struct passed_fds *files);
