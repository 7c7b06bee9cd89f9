// The functions of one unit, and the calls that were inlined into them.
#pragma once

#include "dwarf/bounds.h"
#include "dwarf/reader.h"

enum { NESTING_MAX = 512 };

// A function, or a call inlined into one.
struct scope {
    Dwarf_Die die;
    bool is_open;     // the rest is read when an address first falls into it
    const char *name; // still mangled; may be NULL
    uint32_t start_line;
    uint32_t call_file, call_line;   // where in its parent an inlined call was made
    uint32_t first_call, call_count; // the ranges of the calls inlined directly into it
};

// Zero it, set the first two members, and call function_table_read.
struct function_table {
    struct code_bounds bounds;
    uint64_t base; // for the range lists of a split unit, whose skeleton libdw does not know
    VEC(struct scope) scopes;
    struct code_ranges functions, calls; // their owners index the scopes
};

void function_table_read(struct function_table *table, const struct die_reader *reader,
                         Dwarf_Die *unit);
void function_table_free(struct function_table *table);
size_t function_table_size(const struct function_table *table);

// Fills `chain` with the indexes of the scopes that hold `address`, outermost first, and counts
// them.
size_t function_table_find(struct function_table *table, uint64_t address,
                           uint32_t chain[NESTING_MAX]);

// Adds the ranges of a DIE's code, and says whether it has any.
bool add_die_ranges(struct code_ranges *ranges, struct code_bounds bounds, Dwarf_Die *die,
                    uint64_t base, uint64_t owner);
