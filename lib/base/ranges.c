#include "base/ranges.h"

bool code_ranges_add(struct code_ranges *ranges, uint64_t start, uint64_t end, uint64_t owner) {
    if (start < end)
        vec_push(ranges, {start, end, end, owner});
    return start < end;
}

// Every unit that compiled a template or an inline function claims the copy that the linker kept.
// That is the first unit's, so it sorts last and is found first.
static int by_start(const void *left, const void *right) {
    const struct code_range *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->owner, a->owner);
}

void code_ranges_sort(struct code_ranges *ranges) {
    size_t in_order = 1;
    while (in_order < ranges->count &&
           by_start(&ranges->items[in_order - 1], &ranges->items[in_order]) <= 0)
        in_order++;
    if (in_order < ranges->count)
        vec_sort(ranges, by_start);
    for (size_t i = 1; i < ranges->count; i++)
        ranges->items[i].reach = MAX(ranges->items[i].end, ranges->items[i - 1].reach);
}

const struct code_range *code_ranges_find(const struct code_ranges *ranges, uint64_t address) {
    size_t below = COUNT_UP_TO(ranges->items, ranges->count, start, address);
    for (; below && ranges->items[below - 1].reach > address; below--)
        if (address < ranges->items[below - 1].end)
            return &ranges->items[below - 1];
    return NULL;
}
