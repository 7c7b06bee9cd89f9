// Questions about a live process that only its kernel can answer.
#pragma once

#include <sys/types.h>

#include "base/util.h"

enum inquiry_kind {
    INQUIRE_FD,           // `number` is a descriptor
    INQUIRE_WRITTEN_FD,   // the same; for a pipe, also who is to read it
    INQUIRE_LOCKED_FD,    // the same; also who holds the lock that the process waits for
    INQUIRE_CHILD,        // `number` is its id as the process sees it, or 0 for any
    INQUIRE_KERNEL_STACK, // the answer's `path` holds a function on each line
    INQUIRE_USAGE,
};

struct inquiry {
    uint32_t kind; // enum inquiry_kind
    pid_t tid;
    int32_t number;
};

// Each member is 0 or NULL where it is unknown.
struct finding {
    uint64_t cpu_time, times_scheduled;
    pid_t process;
    uint32_t object; // enum wait_object
    const char *path, *peer, *process_name;
};
