// The binary annotations of an inlined call: a small program that gives its code and lines.
#pragma once

#include "base/cursor.h"

struct annotated_range {
    uint64_t start, end; // from the start of the physical function
    uint32_t file;       // as its compiland numbers them
    uint32_t line;
};

// Set `program`, `size`, and in `state` the inlined function's own file and first line.
struct annotations {
    struct cursor program; // fails if it makes no sense
    uint64_t size;         // of the physical function
    struct annotated_range state, open;
    bool is_open;
    bool is_elsewhere; // in a piece that was moved out of the function
    struct annotated_range ready[2];
    size_t ready_count;
};

// Gives the ranges in order. They may be empty.
bool annotations_next(struct annotations *run, struct annotated_range *range);
