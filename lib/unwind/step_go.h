// What a walk needs to follow Go between a thread's own stack and a goroutine's.
#pragma once

#include "base/util.h"

// The goroutine that a thread runs, at the instant of the thread's registers.
struct go_crossing {
    uint64_t g; // the address of its record; 0 if it is not known
    uint64_t stack_high;
    uint64_t sp, pc, link; // where it left its stack for the thread's
    uint64_t callback_sp;  // where callbacks are chained: of the next one on the thread's stack
};

struct go_walk {
    struct go_crossing crossing; // set it before a walk, and zero it afterwards
    // An address in the stack of the goroutine that the last walk went through; 0 for none.
    uint64_t goroutine_sp;
    const struct site *callee; // of the frame being left
    bool has_left_scheduler;
};
