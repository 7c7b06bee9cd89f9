// A perf map that arrives in two pieces. Each lookup must agree with a plain search.
#include "symbolize/perf_map.h"
#include "fuzz.h"

static void check(const struct perf_map *map, uint64_t address) {
    const char *expected = NULL;
    vec_each (entry, &map->entries)
        if (address >= entry->start && address - entry->start < entry->size)
            expected = map->text.items + entry->name;
    struct arena arena = {0};
    const char *name = perf_map_name(map, address, &arena);
    if (!name != !expected || (name && !starts_with(expected, name)))
        abort();
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct perf_map map = {0};
    buffer_add(&map.text, data, size / 2);
    perf_map_parse(&map);
    buffer_add(&map.text, data + size / 2, size - size / 2);
    perf_map_parse(&map);
    for (size_t i = 0; i < MIN(map.entries.count, 32); i++) {
        const struct perf_entry *entry = &map.entries.items[i];
        check(&map, entry->start);
        check(&map, entry->start + entry->size - 1);
        check(&map, entry->start + entry->size);
    }
    perf_map_free(&map);
    return 0;
}
