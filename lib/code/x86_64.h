// Shared by the two files that know x86-64.
#pragma once

#include "code/instruction.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

bool x86_64_load(void);
void x86_64_decode(const struct image *image, uint64_t address, struct instruction *instruction);
