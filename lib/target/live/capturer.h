// The capturer: it holds the privilege to look at one process, parses nothing of that process's,
// and does what a worker asks over its channels.
#pragma once

#include "target/live/channel.h"
#include "target/live/kernel/process.h"

struct capturer_setup {
    struct process_identity identity;
    struct text_list debug_dirs;
    int task_program; // as in live_process
    bool is_lasting;  // it will serve many snapshots, so keeping things ready pays
};

// Takes over a freshly forked process, and returns when the channels close.
void capturer_run(const struct capturer_setup *setup, const int channels[CHANNEL_COUNT]);
