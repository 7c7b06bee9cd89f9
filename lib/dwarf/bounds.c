#include "dwarf/bounds.h"

// By sections, because a segment with code may start at zero.
struct code_bounds code_bounds_of(const struct image *image) {
    struct code_bounds bounds = {UINT64_MAX, 0};
    vec_each (section, &image->sections)
        if (section->flags & SHF_EXECINSTR && section->size) {
            bounds.low = MIN(bounds.low, section->address);
            bounds.high = MAX(bounds.high, section->address + section->size);
        }
    return bounds;
}

bool add_kept_range(struct code_ranges *ranges, struct code_bounds bounds, uint64_t start,
                    uint64_t end, uint64_t owner) {
    return start >= bounds.low && start < bounds.high && code_ranges_add(ranges, start, end, owner);
}
