// Sums up many things by the few kinds that appear first among them.
#pragma once

#include "base/util.h"

enum { KINDS_MAX = 6, EXAMPLES_MAX = 4 };

// Set `limit`, and leave the rest zero.
struct kinds {
    size_t limit, count;
    size_t left_over; // things of further kinds
    struct kind {
        const void *like; // what the first was compared by
        size_t count;
        uint64_t ids[EXAMPLES_MAX]; // of the first few
    } items[KINDS_MAX];
};

static inline void kinds_add(struct kinds *kinds, const void *like, uint64_t id,
                             bool (*are_alike)(const void *a, const void *b)) {
    struct kind *kind = kinds->items, *end = kind + kinds->count;
    while (kind < end && kind->like != like && !are_alike(kind->like, like))
        kind++;
    if (kind == kinds->items + kinds->limit) {
        kinds->left_over++;
        return;
    }
    if (kind == end)
        kinds->items[kinds->count++].like = like;
    if (kind->count < EXAMPLES_MAX)
        kind->ids[kind->count] = id;
    kind->count++;
}

#define kinds_each(kind, kinds) \
    for (const struct kind *kind = (kinds)->items; kind < (kinds)->items + (kinds)->count; kind++)
