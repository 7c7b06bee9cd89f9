// The worker's side of a recording: it fetches samples, follows the mappings, and reports in parts.
#pragma once

#include "snapshot/stacks/view.h"
#include "target/live/remote.h"

struct recorder_setup {
    struct remote *remote;
    struct process_view *view; // a fresh one, of that remote
    const struct request *request;
    bool is_bare; // as in job_head
    int front;    // becomes readable to end the recording
    // Takes over each part. False ends the recording.
    bool (*report)(void *context, struct process *part, bool is_last);
    void *context;
};

// A process that has called exec or changed its credentials needs a new admission and capturer.
enum recording_end { RECORDING_OVER, RECORDING_FAILED, RECORDING_MUST_RESTART };

enum recording_end recorder_run(const struct recorder_setup *setup, struct error *error);
