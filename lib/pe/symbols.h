// Names from a PE file itself: the COFF symbols that MinGW leaves, and the exports.
#pragma once

#include "base/arena.h"
#include "pe/file.h"

// The file must outlive them.
struct pe_symbols *pe_symbols_new(const struct pe_file *pe);
void pe_symbols_free(struct pe_symbols *symbols);

// The name of the function that holds `address`, or NULL. These symbols have no sizes, so .pdata
// says where a function ends.
const char *pe_symbols_find(const struct pe_symbols *symbols, uint64_t address);
