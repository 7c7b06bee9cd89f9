// Unwind codes describe a prologue only. An epilogue is known by its instructions, which the ABI
// limits: sp is put back, registers are popped, and the function returns or jumps to another.
#pragma once

#include "base/cursor.h"

enum { POPS_MAX = 16 };

struct epilogue {
    uint8_t pops[POPS_MAX]; // by the processor's numbers
    size_t pop_count;
    // A jump with nothing to pop may as well lead to another part of the same function.
    bool is_bare_jump;
    int64_t target; // of that jump, from the start of the code
};

// Whether `code` is what is left of an epilogue once sp has been put back. Up to there the frame
// is whole, and the codes describe it.
bool match_epilogue(struct bytes code, struct epilogue *epilogue);
