// A hash map from 64-bit keys to pointers or numbers other than zero. A zeroed map is empty.
#pragma once

#include "base/util.h"

struct map {
    struct map_slot {
        uint64_t key;
        uintptr_t value; // 0 marks a free slot
    } * slots;
    size_t count, capacity;
};

static inline struct map_slot *map_probe(const struct map *map, uint64_t key) {
    size_t index = (key * 0x9e3779b97f4a7c15u) >> (64 - __builtin_ctzll(map->capacity));
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

// 0 if the key is absent.
static inline uintptr_t map_get(const struct map *map, uint64_t key) {
    return map->count ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)map_get(map, key);
}

void map_put(struct map *map, uint64_t key, uintptr_t value);

static inline void map_put_pointer(struct map *map, uint64_t key, const void *value) {
    map_put(map, key, (uintptr_t)value);
}

// Leaves the map empty and usable.
void map_free(struct map *map);
