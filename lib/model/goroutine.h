// A goroutine, apart from its stack.
#pragma once

#include <sys/types.h>

#include "base/util.h"

// The numbers are those of the wire's GoroutineTraits.State.
enum goroutine_state {
    GOROUTINE_UNKNOWN,
    GOROUTINE_RUNNABLE,
    GOROUTINE_RUNNING,
    GOROUTINE_SYSCALL,
    GOROUTINE_WAITING,
    GOROUTINE_PREEMPTED,
    GOROUTINE_LEAKED, // waiting for something that the collector has shown can never happen
    GOROUTINE_STATE_COUNT,
};

// What a goroutine's `wait_address` is that of. The numbers are those of the wire's
// GoroutineTraits.Awaited.
enum goroutine_awaited {
    AWAITED_NOTHING,
    AWAITED_CHANNEL,
    AWAITED_MUTEX,
    AWAITED_RWMUTEX,
    AWAITED_COUNT,
};

struct goroutine_label {
    const char *key, *value;
};

// What many goroutines have in common.
struct goroutine_traits {
    const char *wait_reason;              // in Go's own words, or NULL
    const struct goroutine_label *labels; // in order of key
    size_t label_count;
    uint32_t creator; // the location of its go statement: index + 1, or 0
    uint8_t state;    // enum goroutine_state
    uint8_t awaited;  // enum goroutine_awaited
    bool is_system;   // it is the runtime's own
    bool is_locked;   // to its thread
};

// Each member but `traits` is 0 where it is unknown.
struct goroutine {
    uint64_t id, parent_id;
    uint64_t wait_address;
    uint64_t waited_ms; // by the runtime's estimate, which goes by its collections
    pid_t tid;
    uint32_t traits; // an index
};

// The names used in JSON and text.
const char *goroutine_state_name(enum goroutine_state state);
const char *goroutine_awaited_name(enum goroutine_awaited awaited);
