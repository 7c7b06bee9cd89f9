// A process that is gone or elsewhere, known only by a list of its modules.
#pragma once

#include "target/target.h"

enum { LISTED_MODULES_MAX = 16384 };

struct listed_module {
    const char *path;     // NULL or "" for generated code
    const char *build_id; // hexadecimal; NULL or "" accepts any file
    // One executable mapping; or, with `end` 0, a whole file whose first byte is at `start`.
    uint64_t start, end, offset;
};

struct description {
    const char *arch;
    const char *sysroot; // may be NULL
    const struct listed_module *modules;
    size_t count;
};

// Zero it first. It may not move once made.
struct described {
    struct target target;  // without threads
    struct target *files;  // opens its paths
    struct memory *memory; // what the caller has of it just now, or NULL
    const char *sysroot;
    VEC(struct listed_module) modules;
    VEC(const char *) notes; // on files that are missing or are other builds
    struct arena arena;
};

// The description is copied. Call described_free even on failure.
bool described_init(struct described *described, const struct description *description,
                    struct target *files, struct error *error);
void described_free(struct described *described);
