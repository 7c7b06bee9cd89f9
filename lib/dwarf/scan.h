// Finds the functions of a unit in one pass over its bytes. libdw takes ten times as long, since
// it locks a table for each DIE, and without DW_AT_sibling reads each again at every level above.
#pragma once

#include "dwarf/form.h"

// `end` is 0 where the addresses are in a list or a table, which libdw must look up.
typedef void function_visitor(void *context, const uint8_t *die, uint64_t start, uint64_t end);

// Visits each function that has code, up to the end of `dies` or the first damaged one.
void scan_functions(struct unit_format format, struct bytes abbreviations, struct bytes dies,
                    function_visitor *visit, void *context);
