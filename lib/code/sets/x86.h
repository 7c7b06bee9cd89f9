// Shared by the files that know x86-64 and i386.
#pragma once

#include "code/instruction.h"
#include "model/arch_x86_64.h"

bool x86_load(void);
void x86_decode(const struct image *image, uint64_t address, struct instruction *instruction);

// Turns the description of an i386 instruction from x86-64's terms into its own.
void x86_narrow(const struct image *image, struct instruction *instruction);
// What position-independent i386 code keeps in ebx; 0 if that is not known.
uint64_t x86_offset_table(const struct image *image);
