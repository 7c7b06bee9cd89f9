// What threads wait for, and the deadlocks among those waits.
#pragma once

#include <sys/types.h>

#include "base/util.h"

// The numbers are those of the wire's Wait.Kind.
enum wait_kind {
    WAIT_UNKNOWN,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_JOIN,
    WAIT_CONDITION,
    WAIT_POSIX_SEMAPHORE,
    WAIT_FUTEX,
    WAIT_CHILD,
    WAIT_FILE_LOCK,
    WAIT_READ,
    WAIT_WRITE,
    WAIT_ACCEPT,
    WAIT_CONNECT,
    WAIT_SLEEP,
    WAIT_KIND_COUNT,
};

// What a descriptor is. The numbers are those of the wire's Wait.Object.
enum wait_object { OBJECT_UNKNOWN, OBJECT_FILE, OBJECT_PIPE, OBJECT_SOCKET, OBJECT_COUNT };

// Who stands in the way. The numbers are those of the wire's Wait.Holder.
enum wait_holder {
    HOLDER_UNKNOWN,
    HOLDER_THREAD,
    HOLDER_EXITED,  // a thread that the process no longer has
    HOLDER_FOREIGN, // a thread of another process, through shared memory
    HOLDER_PROCESS, // a child, the holder of a file lock, or the reader of a pipe
    HOLDER_READERS, // of an rwlock, which does not record them
    HOLDER_COUNT,
};

enum wait_text {
    WAIT_NAME,          // of a global variable
    WAIT_PLACE,         // "module+0x4040", for a global variable with no name
    WAIT_PATH,          // of a file; a socket's own address; "pipe:[123]"
    WAIT_PEER,          // a socket's other end
    WAIT_OWNER_NAME,    // under HOLDER_PROCESS
    WAIT_KERNEL_FRAMES, // innermost first, each followed by a newline
    WAIT_TEXT_COUNT,
};

// Threads that wait for the same share one. Each member is 0 or NULL where it is unknown.
struct wait {
    const char *texts[WAIT_TEXT_COUNT];
    uint64_t address;
    int64_t duration; // of a sleep
    pid_t owner;
    int32_t fd;        // for the kinds that have one
    uint8_t kind;      // enum wait_kind
    uint8_t object;    // enum wait_object
    uint8_t holder;    // enum wait_holder
    bool is_timed;     // it gives up by itself
    bool is_remainder; // `duration` is what is left of a sleep until a fixed time
};

// Threads that each wait for the next. The last waits for the first, or for one that has exited.
struct deadlock {
    const pid_t *tids;
    size_t count;
};

static inline bool wait_has_fd(const struct wait *wait) {
    return wait->kind >= WAIT_FILE_LOCK && wait->kind <= WAIT_CONNECT;
}

// The names used in JSON.
const char *wait_kind_name(enum wait_kind kind);
const char *wait_object_name(enum wait_object object); // NULL if unknown
