// Evaluates the DWARF expressions that CFI may hold.
#pragma once

#include "model/memory.h"
#include "model/registers.h"

// What a rule or an expression is evaluated against.
struct cfi_context {
    const struct registers *registers;
    struct memory *memory;
    uint64_t bias; // added to the file's own addresses
    uint8_t word_size;
};

enum cfi_result { CFI_OK, CFI_UNKNOWN_REGISTER, CFI_UNREADABLE, CFI_DAMAGED };

// `cfa`, unless NULL, starts on the stack. An expression that runs too long counts as damaged.
enum cfi_result cfi_evaluate(struct bytes expression, const struct cfi_context *context,
                             const uint64_t *cfa, uint64_t *value);
