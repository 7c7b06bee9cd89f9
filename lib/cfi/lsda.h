// The call sites of a function's exception table (its LSDA): where a throw from each one lands.
#pragma once

#include "cfi/entry.h"
#include "elf/image.h"

struct lsda_site {
    uint64_t start, end, landing_pad;
};

struct lsda_reader {
    struct cfi_section section;
    struct cursor sites; // `failed` tells a damaged table from one that has ended
    uint64_t function, pad_base;
    uint8_t encoding;
};

// The reader is empty if the FDE has no table.
struct lsda_reader lsda_open(const struct image *image, const struct fde *fde);
// Gives the next site that has a landing pad.
bool lsda_next(struct lsda_reader *reader, struct lsda_site *site);
