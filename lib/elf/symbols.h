// Finds the function symbol that covers an address.
#pragma once

#include "elf/image.h"

struct symbol {
    const char *name; // as stored: mangled, and perhaps with an @VERSION
    uint64_t address, size;
};

// Indexes the image's best table: .symtab, else .dynsym, else what the dynamic segment names.
// NULL if it has none. `bias` is how far the loader moved an image that was read back from memory,
// otherwise 0. The image must outlive the table.
struct symbol_table *symbol_table_new(const struct image *image, uint64_t bias);
void symbol_table_free(struct symbol_table *table);

// A symbol of size zero covers its own address only. Of several, the innermost wins, and of its
// aliases the one that a programmer would have written. `table` may be NULL.
bool symbol_table_find(const struct symbol_table *table, uint64_t address, struct symbol *found);

// Assembly often gives its functions no size. In a full table, one reaches to the next function or
// to the end of its section.
bool symbol_table_find_label(const struct symbol_table *table, uint64_t address,
                             struct symbol *found);

// Finds a variable. It goes through the whole table.
bool symbol_table_find_variable(const struct symbol_table *table, uint64_t address,
                                struct symbol *found);

// For listing: whether entry `index`, below the count, is a function.
size_t symbol_table_count(const struct symbol_table *table);
bool symbol_table_get(const struct symbol_table *table, size_t index, struct symbol *symbol);
