// One Go object: the blocks, symbols and strings that the compiler writes for a package.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "go/data.h"
#include "go/layout.h"

// In the file's order, leaving out the last few, whose numbers vary.
enum go_block {
    BLOCK_IMPORTS,
    BLOCK_PACKAGES,
    BLOCK_FILES,
    BLOCK_SYMBOLS, // four kinds of definition and then references, which share one numbering
    BLOCK_SHORT_HASHED,
    BLOCK_HASHED,
    BLOCK_UNPACKAGED,
    BLOCK_REFERENCES,
    BLOCK_REFERENCE_FLAGS,
    BLOCK_AUXILIARY_INDEX = 12,
    BLOCK_DATA_INDEX,
    BLOCK_AUXILIARY = 15,
    BLOCK_DATA,
    BLOCK_COUNT,
};

enum go_auxiliary {
    AUXILIARY_INFO = 1,
    AUXILIARY_FRAME_SIZES = 7,
    AUXILIARY_FILES,
    AUXILIARY_LINES,
    AUXILIARY_CALLS,
};

enum { GO_SYMBOL_SIZE = 21, GO_REFERENCE_SIZE = 8, GO_STRING_SIZE = 8, GO_FOREIGN_NAME_SIZE = 16 };

struct go_unit {
    const struct go_object_layout *layout;
    struct bytes all, strings;
    struct bytes blocks[BLOCK_COUNT];
    struct bytes symbols;       // the five blocks of them
    struct bytes foreign_names; // pairs of a reference and a string
    size_t defined_count;
};

bool go_unit_read(struct go_unit *unit, struct bytes object, struct error *error);

// The string whose length and offset are at `offset` in `block`.
struct bytes go_unit_string(const struct go_unit *unit, struct bytes block, uint64_t offset);

// A reference is a package's index in its low half and a symbol's in its high half. False if it
// leads to another package.
bool go_unit_resolve(const struct go_unit *unit, uint64_t reference, uint64_t *symbol);

// These give nothing for a symbol that does not exist.
struct bytes go_unit_name(const struct go_unit *unit, uint64_t symbol);
struct bytes go_unit_data(const struct go_unit *unit, uint64_t symbol);
struct bytes go_unit_auxiliary(const struct go_unit *unit, uint64_t symbol, enum go_auxiliary type);
