// The stretches of code that FDEs and symbols mark out. A function has one, and a second if the
// compiler moved its unlikely blocks away to a cold part.
#pragma once

#include "code/program.h"

struct extent {
    uint64_t start, end;
    bool has_fde;
    struct fde fde;
};

bool extent_find(const struct program *program, uint64_t address, struct extent *extent);

// False if the extent is known not to begin as a function does, with nothing on the stack but the
// return address.
bool extent_is_entry(const struct program *program, const struct extent *extent);

// The function that `extent` may be the cold part of, going by the order of their FDEs: GCC writes
// the two records together, although it puts the code far apart.
bool extent_parent_by_order(const struct extent *extent, struct extent *parent);

// The same, going by the name NAME.cold. Static functions may share a name, so this gives each in
// turn: `*position` starts as 0. It reads the whole symbol table.
bool extent_parent_by_name(const struct program *program, const struct extent *extent,
                           size_t *position, struct extent *parent);
