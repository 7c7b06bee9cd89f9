// Tells real code from what a linker has dropped.
#pragma once

#include "base/ranges.h"
#include "elf/image.h"

// From the first byte of a file's code to the last.
struct code_bounds {
    uint64_t low, high;
};

struct code_bounds code_bounds_of(const struct image *image);

// A linker leaves the ranges of the code that it dropped at or near zero, from where a long one
// reaches over real code. Those are left out, and give false.
bool add_kept_range(struct code_ranges *ranges, struct code_bounds bounds, uint64_t start,
                    uint64_t end, uint64_t owner);
