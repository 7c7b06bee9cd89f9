// A thread's copy, as the memory that a walk reads.
#pragma once

#include "target/target.h"

struct copied_memory {
    struct memory memory;
    const struct thread_copy *copy;
    uint64_t first_missed, missed; // the first and the last address that the copy did not hold
    // What was copied after a perf sample counts only once the walk has come to the look's anchor.
    bool is_sample_only;
    uint64_t anchor;
};

struct copied_memory copied_memory_of(const struct thread_copy *copy, const struct look *look);

// NULL if none holds all of it.
const struct memory_range *range_with(const struct thread_copy *copy, uint64_t address,
                                      size_t size);
