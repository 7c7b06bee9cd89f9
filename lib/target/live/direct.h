// A live process that this one reads itself, with its own rights. It shows no threads.
#pragma once

#include "target/live/kernel/process.h"

struct direct {
    struct target target; // without `restamp`, `look` and `is_same_program`
    struct live_process process;
    struct text_list debug_dirs;
};

// `debug_dirs` must outlive the result, which is NULL on failure.
struct direct *direct_open(pid_t pid, struct text_list debug_dirs, struct error *error);
void direct_close(struct direct *direct);
