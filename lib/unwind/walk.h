// Walks one stack from its registers to its outermost frame.
#pragma once

#include "unwind/site.h"

// What a debugger needs of a frame beside its address.
struct frame_state {
    struct registers registers;
    uint64_t cfa; // the caller's stack pointer; 0 if no caller was found
};

struct frame_states {
    struct frame_state *items;
    size_t count, capacity;
    bool needs_only_cfas;
};

struct walk {
    size_t frame_limit;          // 0 for FRAMES_MAX
    struct frame_states *states; // unless NULL, replaced with one for each frame
    VEC(struct frame) frames;    // replaced by each walk; release it with vec_free
    bool starts_after_call;      // set by the caller, if the first pc is a return address
    enum stack_end end;
    uint64_t last_sp;      // of the last frame
    bool met_unknown_code; // an address was in no executable mapping, perhaps a newer one
};

// pc and sp must be known.
void walk_stack(struct unwinder *unwinder, const struct registers *registers, struct memory *memory,
                struct walk *walk);
