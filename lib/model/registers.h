// The registers of one frame, by DWARF number. Any of them may be unknown.
#pragma once

#include "base/util.h"

enum { REGISTER_MAX = 33 };

struct registers {
    uint64_t known; // one bit for each
    uint64_t values[REGISTER_MAX];
};

static inline bool registers_has(const struct registers *registers, uint64_t number) {
    return number < REGISTER_MAX && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline void registers_forget(struct registers *registers, unsigned number) {
    registers->known &= ~(UINT64_C(1) << number);
}
