// The worker of a desk. It has no privilege, and serves one caller about one subject.
#pragma once

#include "snapshot/front/named_files.h"

// Of one connection.
enum { SNAPSHOTS_MAX = 16 };

struct desk_subject {
    pid_t pid; // 0 for the files that `paths` lead to
    struct core_paths paths;
};

// The front first sends one byte with the channels of a capturer, or the one of a clerk. After that
// each message is this and a request without its length.
struct desk_job {
    int64_t deadline;
    uint64_t handles[SNAPSHOTS_MAX]; // of the snapshots that it must still keep; 0 for none
    uint64_t new_handle;             // for the one that it is asked to take
    uint32_t rights;
    uint32_t size; // 0 if there is no request, and no reply is wanted
};

// It is followed by framed responses, the last of them `done`.
struct desk_reply {
    uint64_t size;
    uint32_t has_failed;
    uint32_t has_lost_source; // its capturer or clerk is of no more use
};

struct desk_worker_setup {
    struct desk_subject subject;
    size_t cache_limit;
};

// Takes over a freshly forked process. `setup` is a desk_worker_setup.
void desk_worker_run(int front, const void *setup);
