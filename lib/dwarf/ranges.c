#include "dwarf/ranges.h"

void die_ranges_add(struct die_ranges *ranges, const struct image *image, uint64_t start,
                    uint64_t end, uint64_t die) {
    const struct segment *segment = image_segment_at(image, start);
    if (start > 1 && start < end && segment && segment->flags & PF_X)
        vec_push(ranges, {start, end, end, die});
}

void die_ranges_add_die(struct die_ranges *ranges, const struct image *image, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        die_ranges_add(ranges, image, start, end, dwarf_dieoffset(die));
}

// Every unit that compiled a template or an inline function claims the copy that the linker kept.
// That is the first unit's, so it sorts last and is found first.
static int by_start(const void *left, const void *right) {
    const struct die_range *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->die, a->die);
}

void die_ranges_sort(struct die_ranges *ranges) {
    vec_sort(ranges, by_start);
    for (size_t i = 1; i < ranges->count; i++)
        ranges->items[i].reach = MAX(ranges->items[i].end, ranges->items[i - 1].reach);
}

const struct die_range *die_ranges_find(const struct die_ranges *ranges, uint64_t address) {
    size_t below = COUNT_UP_TO(ranges->items, ranges->count, start, address);
    for (; below && ranges->items[below - 1].reach > address; below--)
        if (address < ranges->items[below - 1].end)
            return &ranges->items[below - 1];
    return NULL;
}
