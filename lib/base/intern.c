#include "base/intern.h"

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

uint64_t hash_bytes(const void *data, size_t size) {
    const uint8_t *at = data;
    uint64_t hash = mix(1, size), word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return mix(hash, word);
}

// Index + 1, or 0 and the key that a new string would take.
static size_t find(const struct intern_table *table, struct bytes wanted, uint64_t *key) {
    // Strings whose hashes collide take the following keys.
    size_t found;
    for (*key = hash_bytes(wanted.data, wanted.size); (found = map_get(&table->by_hash, *key));
         ++*key)
        if (bytes_equal(table->values.items[found - 1], wanted))
            break;
    return found;
}

bool intern_has(const struct intern_table *table, const void *data, size_t size) {
    uint64_t key;
    return find(table, (struct bytes){data, size}, &key);
}

uint32_t intern(struct intern_table *table, const void *data, size_t size) {
    uint64_t key;
    size_t found = find(table, (struct bytes){data, size}, &key);
    if (found)
        return (uint32_t)(found - 1);
    vec_push(&table->values, {arena_copy(&table->storage, data, size), size});
    map_put(&table->by_hash, key, table->values.count);
    return (uint32_t)(table->values.count - 1);
}

void intern_free(struct intern_table *table) {
    vec_free(&table->values);
    map_free(&table->by_hash);
    arena_free(&table->storage);
}
