// The data-flow pass: the shape of the frame at each instruction, from the function's entry.
#pragma once

#include "code/graph.h"
#include "code/returns.h"
#include "code/state.h"

// Offsets count from sp at the entry, where it points at any pushed return address.
struct frame_shape {
    struct value sp, fp; // unknown unless they point into the frame
    struct value anchor; // how a realigned frame finds its CFA, in terms of the registers now
    uint32_t realigned;  // the saved registers whose offsets count from the realigned sp
    uint32_t kept;       // callee-saved registers that still have the caller's value
    int16_t saved[REGISTER_MAX]; // where the others are; 0 for nowhere
    uint16_t is_reached;         // as wide as it is to leave no padding
};

struct layout {
    VEC(struct layout_run {
        uint64_t address; // it lasts until the next run
        struct frame_shape shape;
    })
    runs;
};

// Leaves `layout` empty unless the whole function is consistent. `returns` is given only if the
// entry and end of the function are guesses, which the code then has to bear out.
void flow_analyse(const struct program *program, const struct graph *graph, struct returns *returns,
                  struct layout *layout);

// NULL if the pass did not reach `address`.
const struct frame_shape *layout_at(const struct layout *layout, uint64_t address);
