// Finds recursion in a stack.
#pragma once

#include "base/util.h"

// `period` frames that stand `times` times in a row.
struct fold {
    size_t period, times;
};

// The repetition that starts at `frames` and covers the most of them; {1, 1} if none is worth
// folding.
struct fold fold_at(const uint32_t *frames, size_t count);
