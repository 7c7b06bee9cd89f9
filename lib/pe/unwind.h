// x86-64 unwind information, turned into the rows that CFI has.
#pragma once

#include "cfi/row.h"
#include "pe/functions.h"

enum pe_row {
    PE_ROW_FOUND,
    PE_ROW_LEAF, // there is no entry, which by the ABI means that the function has no frame
    PE_ROW_DAMAGED,
};

// The row counts as a signal frame if it restores a machine frame: its caller was interrupted.
enum pe_row pe_row_at(const struct pe_file *pe, uint64_t pc, bool is_return_address,
                      struct cfi_row *row);
// By the codes alone, as if `pc` were in no epilogue. False if they are damaged.
bool pe_prologue_row(const struct pe_file *pe, struct pe_function function, uint64_t pc,
                     struct cfi_row *row);
