// Finds what holds an address: a unit, a function or a sequence of lines.
#pragma once

#include "elf/image.h"

struct code_range {
    uint64_t start, end;
    uint64_t reach; // the highest end of this range and all that start before it
    uint64_t owner; // a DIE's offset, or an index
};

struct code_ranges {
    struct code_range *items;
    size_t count, capacity;
};

// From the first byte of a file's code to the last.
struct code_bounds {
    uint64_t low, high;
};

struct code_bounds code_bounds_of(const struct image *image);

// A linker leaves the ranges of the code that it dropped at or near zero, from where a long one
// reaches over real code. Those are left out, and give false.
bool code_ranges_add(struct code_ranges *ranges, struct code_bounds bounds, uint64_t start,
                     uint64_t end, uint64_t owner);
// Call it after adding and before finding.
void code_ranges_sort(struct code_ranges *ranges);
// Of several, the one that starts last; NULL if there is none.
const struct code_range *code_ranges_find(const struct code_ranges *ranges, uint64_t address);
