// Works out the shape of a stack frame from its function's instructions. Every answer is either
// established or refused. docs/frame-sizes.md describes the method.
#pragma once

#include "cfi/row.h"
#include "cfi/table.h"
#include "elf/symbols.h"

// Otherwise they are loaded on first use, which a process that may not open files cannot do.
void code_load_decoders(void);

// Cheap: the work is done on demand, and kept for each function. `eh_frame` and `symbols` may be
// NULL. All three must outlive the analysis, which is for one thread at a time.
struct code_analysis *code_analysis_new(const struct image *image, struct cfi_table *eh_frame,
                                        const struct symbol_table *symbols);
void code_analysis_free(struct code_analysis *analysis);
// An estimate of the memory in use. `analysis` may be NULL.
size_t code_analysis_size(const struct code_analysis *analysis);

// In all of these `pc` is one of the image's own addresses: the instruction that would run next,
// or the exact return address.

// The frame pointer minus the stack pointer, for a frame whose rules need the former.
bool code_frame_pointer_offset(struct code_analysis *analysis, uint64_t pc, bool is_return_address,
                               int64_t *offset);

// The row that CFI would have had. It has no expressions, and holds for this `pc` only.
bool code_find_row(struct code_analysis *analysis, uint64_t pc, bool is_return_address,
                   struct cfi_row *row);

// Just after a clone, parent and child run the same instructions, and only the parent has a caller.
// There this gives the register that is zero in the child.
enum { NO_CLONE = UINT8_MAX };
uint8_t code_clone_result(struct code_analysis *analysis, uint64_t pc);
