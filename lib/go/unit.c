#include "go/unit.h"

enum { MAGIC_SIZE = 8, OFFSETS_START = 20, AUXILIARY_SIZE = 9 };

// Package indexes that stand for a block of this object.
enum {
    PACKAGE_NONE = INT32_MAX,
    PACKAGE_SHORT_HASHED = INT32_MAX - 1,
    PACKAGE_HASHED = INT32_MAX - 2,
    PACKAGE_SELF = INT32_MAX - 4,
};

// Each block ends where the next starts.
static struct bytes blocks(struct cursor *whole, unsigned first, unsigned end) {
    uint64_t start = bytes_number(whole->bytes, OFFSETS_START + 4 * first, 4);
    struct cursor cursor = cursor_at(whole->bytes, start);
    struct bytes bytes =
        cursor_bytes(&cursor, bytes_number(whole->bytes, OFFSETS_START + 4 * end, 4) - start);
    whole->failed |= cursor.failed;
    return bytes;
}

bool go_unit_read(struct go_unit *unit, struct bytes object, struct error *error) {
    struct cursor cursor = cursor_at(object, 1);
    char magic[MAGIC_SIZE];
    for (size_t i = 0; i < sizeof magic; i++) {
        uint8_t byte = cursor_u8(&cursor);
        magic[i] = byte > ' ' && byte <= '~' && i < sizeof magic - 1 ? (char)byte : 0;
    }
    *unit = (struct go_unit){.layout = go_object_layout_of(magic), .all = object};
    if (!unit->layout)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "the Go object format \"%s\" is not supported; go116ld to go120ld are",
                       magic);
    unsigned names = unit->layout->names_block;
    for (unsigned i = 0; i < BLOCK_COUNT; i++)
        unit->blocks[i] = blocks(&cursor, i, i + 1);
    unit->symbols = blocks(&cursor, BLOCK_SYMBOLS, BLOCK_REFERENCE_FLAGS);
    unit->foreign_names = blocks(&cursor, names, names + 1);
    unit->defined_count = blocks(&cursor, BLOCK_SYMBOLS, BLOCK_REFERENCES).size / GO_SYMBOL_SIZE;
    uint64_t header_size = OFFSETS_START + 4 * (names + 2);
    unit->strings =
        bytes_slice(object, header_size, bytes_number(object, OFFSETS_START, 4) - header_size);
    return !cursor.failed || fail(error, "the Go object is damaged or cut short");
}

struct bytes go_unit_string(const struct go_unit *unit, struct bytes block, uint64_t offset) {
    struct cursor cursor = cursor_at(unit->all, bytes_number(block, offset + 4, 4));
    return cursor_bytes(&cursor, bytes_number(block, offset, 4));
}

bool go_unit_resolve(const struct go_unit *unit, uint64_t reference, uint64_t *symbol) {
    uint32_t package = (uint32_t)reference;
    enum go_block home = package == PACKAGE_SHORT_HASHED ? BLOCK_SHORT_HASHED
                         : package == PACKAGE_HASHED     ? BLOCK_HASHED
                         : package == PACKAGE_NONE       ? BLOCK_UNPACKAGED
                                                         : BLOCK_SYMBOLS;
    *symbol = reference >> 32;
    for (enum go_block block = BLOCK_SYMBOLS; block < home; block++)
        *symbol += unit->blocks[block].size / GO_SYMBOL_SIZE;
    return home != BLOCK_SYMBOLS || package == PACKAGE_SELF;
}

struct bytes go_unit_name(const struct go_unit *unit, uint64_t symbol) {
    return go_unit_string(unit, unit->symbols, symbol * GO_SYMBOL_SIZE);
}

// An index holds where each symbol's share of a block starts, and then where the last one ends.
static struct bytes share(const struct go_unit *unit, enum go_block index, enum go_block block,
                          uint64_t symbol, size_t item_size) {
    struct cursor limits = cursor_at(unit->blocks[index], symbol * 4);
    uint64_t start = cursor_u32(&limits), end = cursor_u32(&limits);
    struct cursor cursor = cursor_at(unit->blocks[block], start * item_size);
    return cursor_bytes(&cursor, limits.failed ? 0 : (end - start) * item_size);
}

struct bytes go_unit_data(const struct go_unit *unit, uint64_t symbol) {
    return share(unit, BLOCK_DATA_INDEX, BLOCK_DATA, symbol, 1);
}

struct bytes go_unit_auxiliary(const struct go_unit *unit, uint64_t symbol,
                               enum go_auxiliary type) {
    struct cursor cursor =
        cursor_at(share(unit, BLOCK_AUXILIARY_INDEX, BLOCK_AUXILIARY, symbol, AUXILIARY_SIZE), 0);
    while (cursor_left(&cursor)) {
        uint8_t found = cursor_u8(&cursor);
        uint64_t reference = cursor_u64(&cursor), holder;
        if (found == type && go_unit_resolve(unit, reference, &holder))
            return go_unit_data(unit, holder);
    }
    return (struct bytes){0};
}
