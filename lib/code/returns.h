// Whether a call comes back. Where nothing marks the end of a function, this is what keeps an
// analysis from running on into the next one.
#pragma once

#include "code/entries.h"
#include "code/imports.h"

enum verdict {
    RETURNS_UNSURE = 1,
    RETURNS_NEVER,
    RETURNS_NORMALLY,
    RETURNS_TO_PADDING, // the callee can return, but to what aligns either a loop or a function
};

// Zeroed but for `entries`, it is ready.
struct returns {
    struct entries *entries;
    struct map functions; // verdicts, by address
    struct imports imports;
    size_t budget; // instructions left to decode; the user sets it for each question
};

void returns_free(struct returns *returns);
enum verdict returns_from(struct returns *returns, const struct instruction *call);
