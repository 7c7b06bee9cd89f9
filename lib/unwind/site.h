// What is known about stepping out of the frame at one address, worked out once and cached.
#pragma once

#include "cfi/recipe.h"
#include "module/address_space.h"
#include "unwind/step_go.h"
#include "unwind/step_pe.h"

struct site {
    struct loaded_module *loaded;    // NULL outside any module
    const struct cfi_recipe *recipe; // NULL without CFI
    const struct go_rule *go;        // NULL outside Go; there the recipe comes from its table
    uint8_t pe_role;                 // enum pe_role
    bool is_code;
    bool has_damaged_cfi;
    // A return address that no call pushed: it is the start of the function that ends a fiber.
    bool is_planted;
};

// Steps through the frames of one process. Zero it, then set `space`.
struct unwinder {
    struct address_space *space;
    struct map sites;
    struct map code_sites; // what the instructions add, for each site that has needed it
    struct go_walk go;
    struct arena arena;
    struct map call_checks; // for generated code; valid for one snapshot
};

const struct site *site_of(struct unwinder *unwinder, const struct frame *frame);

// Whether `address` is in code and follows a call instruction.
bool follows_call(struct unwinder *unwinder, uint64_t address);

// For a new snapshot: generated code may have changed.
void unwinder_forget_generated_code(struct unwinder *unwinder);
// For when the modules have moved. It leaves the unwinder usable.
void unwinder_forget_all(struct unwinder *unwinder);
