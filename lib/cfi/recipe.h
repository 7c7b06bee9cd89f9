// A CFI row cut down to the rules that do something, and its use on a frame.
#pragma once

#include "base/arena.h"
#include "cfi/expression.h"
#include "cfi/row.h"
#include "model/arch.h"

struct cfi_recipe {
    struct cfi_rule cfa;
    uint64_t kept; // registers that the caller has as they are
    uint8_t return_register;
    bool is_signal_frame;
    bool is_outermost; // the return address is undefined
    uint8_t count;
    struct cfi_restore {
        struct cfi_rule rule;
        uint8_t number;
    } restores[];
};

struct cfi_recipe *cfi_recipe_new(struct arena *arena, const struct arch *arch,
                                  const struct cfi_row *row);

// Works out the caller's registers. Only the CFA and the return address must be found; any other
// register that cannot be is left unknown.
enum cfi_result cfi_recipe_apply(const struct cfi_recipe *recipe, const struct arch *arch,
                                 const struct cfi_context *context, struct registers *caller);
