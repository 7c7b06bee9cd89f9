// Finds the other process that a process waits for. Each function gives 0 unless it is sure.
#pragma once

#include "target/live/kernel/process.h"

// What several searches share. Zero it, then set `process`.
struct holder_search {
    const struct live_process *process;
    struct buffer locks;
    struct pid_list children, neighbours;
    bool has_children;
    int64_t deadline;
};

void holder_search_free(struct holder_search *search);

// `fd_path` leads from the process's `task` directory to the locked file.
pid_t find_lock_holder(struct holder_search *search, const char *fd_path);
// Another process of the same user that has `pipe` ("pipe:[123]") open for reading.
pid_t find_pipe_reader(struct holder_search *search, const char *pipe);
// The child that the process knows by `id`; for 0, its only child.
pid_t find_child(struct holder_search *search, pid_t id);
