// Which functions a profile's samples are in.
#pragma once

#include "model/profile.h"

struct ranked {
    const char *name;
    const char *module;   // the base name, or ""
    uint64_t self, total; // samples in it, and in it or what it called
};

struct ranking {
    struct ranked *items;
    size_t count, capacity;
    uint64_t total;
};

enum rank_order { RANK_BY_SELF, RANK_BY_TOTAL };

// The texts belong to the profile. Release the ranking with vec_free.
struct ranking rank_functions(const struct profile *profile, enum rank_order order,
                              bool only_running);
