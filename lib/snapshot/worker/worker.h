// The worker: it parses, unwinds and names without any privilege, and keeps the caches.
#pragma once

#include "base/util.h"

enum { RETIRED_MAX = 16 };

// The front sends this with the capturer's channels, and then a framed request for one pid.
struct job_head {
    uint64_t capturer_serial; // the same as long as the capturer is, and never reused
    int64_t deadline;
    unsigned rights; // the answer is cut down to these
    bool is_bare;    // another worker died on this job, so read no symbols and no debug information
    bool is_first;   // of its capturer, which has been asked for a survey already
    bool is_last;    // of its capturer
    bool is_optional; // nobody asked for this very process, so it is no error if it has gone
    uint64_t retired[RETIRED_MAX]; // capturers that are gone, whose views may go too; or 0
};

// The worker answers with framed responses, a frame of length zero, and one of these as a byte.
// For a recording it does so for each part, and the front sends one byte: to end it early, or else
// once it is over.
enum job_outcome { JOB_CAPTURER_USABLE, JOB_CAPTURER_LOST, JOB_GOES_ON, JOB_MUST_RESTART };

// Takes over a freshly forked process, and returns when the front has gone.
void worker_run(int front, size_t cache_limit);
