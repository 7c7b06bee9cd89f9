#include "base/map.h"

#include "base/alloc.h"

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 32);
    map->slots = NEW_ARRAY(struct map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *map_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_put(struct map *map, uint64_t key, uintptr_t value) {
    if (map->count >= map->capacity / 2)
        grow(map);
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
