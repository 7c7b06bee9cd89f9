// Shared by the two files that know arm64.
#pragma once

#include "code/instruction.h"
#include "model/arch_arm64.h"

// 0, which is no instruction, outside the code.
uint32_t arm64_word_at(const struct image *image, uint64_t address);
// What adr or adrp at `address` yields.
uint64_t arm64_address_formed(uint32_t word, uint64_t address);
void arm64_decode(const struct image *image, uint64_t address, struct instruction *instruction);
