// Walks one stack from its registers to its outermost frame.
#pragma once

#include "unwind/site.h"

struct walk {
    VEC(struct frame) frames; // replaced by each walk; release it with vec_free
    enum stack_end end;
    uint64_t last_sp;      // of the last frame
    bool met_unknown_code; // an address was in no executable mapping, perhaps a newer one
};

// pc and sp must be known.
void walk_stack(struct unwinder *unwinder, const struct registers *registers, struct memory *memory,
                struct walk *walk);
