// Finds a frame without knowing its function's entry, by following the code from the pc to its
// returns and seeing where they take the return address and the saved registers from.
#pragma once

#include "code/returns.h"

// Fills in the rules of `row`. Without `returns` it gives up at any call, and assumes nothing.
bool forward_find_row(const struct program *program, struct returns *returns, uint64_t pc,
                      bool is_return_address, struct cfi_row *row);
