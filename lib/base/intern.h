// Numbers distinct byte strings 0, 1, 2… in the order of their first appearance.
// A zeroed table is empty.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/vec.h"

struct intern_table {
    VEC(struct bytes) values; // copies that never move, each followed by a zero byte
    struct map by_hash;
    struct arena storage;
};

uint32_t intern(struct intern_table *table, const void *data, size_t size);
bool intern_has(const struct intern_table *table, const void *data, size_t size);
void intern_free(struct intern_table *table);

uint64_t hash_bytes(const void *data, size_t size);
