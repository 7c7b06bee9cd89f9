// Finds what holds an address, among ranges that may overlap. A zeroed list is empty.
#pragma once

#include "base/vec.h"

struct code_range {
    uint64_t start, end;
    uint64_t reach; // the highest end of this range and all that start before it
    uint64_t owner; // an offset or an index
};

struct code_ranges {
    struct code_range *items;
    size_t count, capacity;
};

// An empty range is left out, and gives false.
bool code_ranges_add(struct code_ranges *ranges, uint64_t start, uint64_t end, uint64_t owner);
// Call it after adding and before finding.
void code_ranges_sort(struct code_ranges *ranges);
// Of several, the one that starts last, and then the lowest owner's; NULL if there is none.
const struct code_range *code_ranges_find(const struct code_ranges *ranges, uint64_t address);

// Part of a list, to be sorted and searched on its own. It holds until the list grows.
static inline struct code_ranges code_ranges_part(const struct code_ranges *ranges, size_t first,
                                                  size_t count) {
    return (struct code_ranges){count ? ranges->items + first : NULL, count};
}
