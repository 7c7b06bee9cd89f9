// The names of inlined functions, from the streams of ids (IPI) and of types (TPI).
#pragma once

#include "base/map.h"
#include "pdb/index.h"

struct type_stream {
    bool is_open;
    uint32_t number, first_index, header_size;
    struct bytes landmarks; // pairs of an index and its record's offset, every few KiB
};

// Zero it, and set `index`.
struct pdb_types {
    struct pdb_index *index;
    struct type_stream ids, types;
    struct map names; // by id
};

// With its namespace or class. NULL if `id` is not a function's. It lives as long as the index.
const char *pdb_function_name(struct pdb_types *types, uint32_t id);
void pdb_types_free(struct pdb_types *types);
