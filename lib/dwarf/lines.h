// A unit's line table. libdw merges its sequences into one list, in which the rows of a function
// that the linker dropped pass for those of real code. Here each sequence stands alone.
#pragma once

#include "base/arena.h"
#include "dwarf/bounds.h"
#include "dwarf/sections.h"

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_file {
    const char *name, *directory;
    const char *path; // the two joined, on first use
};

struct line_sequence {
    size_t first_row, row_count;
};

// A zeroed one is empty.
struct line_table {
    const char *directory; // the unit's; may be NULL
    VEC(struct line_file) files;
    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences;
    struct code_ranges ranges; // of the sequences
};

// Reads the table at `offset` of .debug_line, as far as it makes sense. Set `directory` first.
void line_table_read(struct line_table *table, const struct bytes parts[DEBUG_PART_COUNT],
                     uint64_t offset, struct code_bounds bounds);
void line_table_free(struct line_table *table);
size_t line_table_size(const struct line_table *table);

// NULL if no sequence covers the address.
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
// The full path of a file by its number, or NULL. It may be put into `arena`.
const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena);
