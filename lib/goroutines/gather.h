// Many small reads of a target, made as a few large ones. A zeroed gather is empty.
#pragma once

#include "base/buffer.h"
#include "target/target.h"

struct gather_wish {
    uint64_t address;
    uint32_t size, span;
};

struct gather {
    VEC(struct gather_wish) wishes;
    VEC(struct memory_read) spans;
    struct buffer storage;
    size_t total; // of the spans
};

// Returns the index to ask for after the run.
size_t gather_add(struct gather *gather, uint64_t address, uint32_t size);
// It may be run again, to read the same places anew.
void gather_run(struct gather *gather, struct target *target);
// All that was asked for, or nothing. It lasts until the next run.
struct bytes gather_get(const struct gather *gather, size_t index);
// Forgets the wishes and keeps the memory.
void gather_clear(struct gather *gather);
void gather_free(struct gather *gather);
