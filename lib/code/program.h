// The file under analysis, as every part of this folder sees it.
#pragma once

#include "cfi/table.h"
#include "code/instruction.h"
#include "elf/symbols.h"

struct program {
    const struct image *image;
    const struct arch *arch;
    const struct instruction_set *set;
    struct cfi_table *eh_frame;         // may be NULL
    const struct symbol_table *symbols; // may be NULL
};

// The registers that a function must give back as it got them, its return address included.
static inline uint64_t arch_preserved(const struct arch *arch) {
    return arch->callee_saved | (arch->link ? UINT64_C(1) << arch->link : 0);
}

static inline struct instruction program_decode(const struct program *program, uint64_t address) {
    struct instruction instruction;
    program->set->decode(program->image, address, &instruction);
    return instruction;
}
