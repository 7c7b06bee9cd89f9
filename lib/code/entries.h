// Likely entries of functions, for code that no FDE or sized symbol marks out: whatever is called,
// has its address taken or has a symbol, or in a large file whatever looks like a prologue. They
// are hints, which the data flow must confirm.
#pragma once

#include "code/program.h"

// Zeroed but for `program`, it is ready. The first use reads all of a small file.
struct entries {
    const struct program *program;
    bool is_scanned;
    uint64_t low, size;
    uint64_t *bits; // one for each byte of code; NULL for a large file
};

void entries_free(struct entries *entries);

// Whether a function seems to begin at `address`.
bool entries_has(struct entries *entries, uint64_t address);
// The nearest entry at or below `address`, or 0.
uint64_t entries_at_or_below(struct entries *entries, uint64_t address);
// The nearest entry above `address`, or failing that some address past its function.
uint64_t entries_above(struct entries *entries, uint64_t address);
