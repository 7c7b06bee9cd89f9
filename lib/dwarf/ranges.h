// Finds the DIE whose code holds an address.
#pragma once

#include <elfutils/libdw.h>

#include "elf/image.h"

struct die_range {
    uint64_t start, end;
    uint64_t reach; // the highest end of this range and all that start before it
    uint64_t die;   // its offset
};

struct die_ranges {
    struct die_range *items;
    size_t count, capacity;
};

// A linker leaves the ranges of the code that it dropped at or near zero. Those are left out.
void die_ranges_add(struct die_ranges *ranges, const struct image *image, uint64_t start,
                    uint64_t end, uint64_t die);
void die_ranges_add_die(struct die_ranges *ranges, const struct image *image, Dwarf_Die *die);
// Call it after adding and before finding.
void die_ranges_sort(struct die_ranges *ranges);
// Of several, the one that starts last; NULL if there is none.
const struct die_range *die_ranges_find(const struct die_ranges *ranges, uint64_t address);
