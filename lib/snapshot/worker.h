// The worker: it parses, unwinds and names without any privilege, and keeps the caches.
#pragma once

#include "base/util.h"

// The front sends this with the capturer's channels, and then a framed request for one pid.
struct job_head {
    uint64_t capturer_serial; // the same as long as the capturer is, and never reused
    int64_t deadline;
    unsigned rights; // the answer is cut down to these
    bool is_bare;    // another worker died on this job, so read no symbols and no debug information
};

// The worker answers with framed responses, a frame of length zero, and one of these as a byte.
enum job_outcome { JOB_CAPTURER_USABLE, JOB_CAPTURER_LOST };

// Takes over a freshly forked process, and returns when the front has gone.
void worker_run(int front, size_t cache_limit);
