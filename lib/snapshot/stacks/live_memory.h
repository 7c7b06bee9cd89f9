// A copy of a stack, continued by the target's memory as it is now. Whoever uses it must check
// afterwards that what was read had stood still.
#pragma once

#include "target/target.h"

struct live_memory {
    struct memory memory;
    struct memory *copy; // tried first
    struct target *target;
    uint64_t low, high; // what may be read live
    bool was_used;
    uint8_t chunk[2048];
};

void live_memory_init(struct live_memory *live, struct memory *copy, struct target *target,
                      uint64_t low, uint64_t high);
