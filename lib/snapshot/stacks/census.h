// The goroutines that one snapshot has found, with what they share stored once.
#pragma once

#include "base/intern.h"
#include "goroutines/scan.h"
#include "snapshot/stacks/view.h"

// Goroutines with the same stack and traits.
struct cohort {
    struct goroutine_traits traits; // `creator` is a frame's number, plus one
    uint32_t trace;
    uint32_t semaphore_offset;
};

// Make one with NEW.
struct census {
    VEC(struct goroutine) goroutines; // `traits` indexes the cohorts
    VEC(struct cohort) cohorts;
    struct intern_table cohort_keys, label_sets;
    struct trace_table traces;
    VEC(const char *) notes;
    struct arena arena;
    // For walking.
    struct walk walk;
    struct trace trace;
    struct map shortcuts;
};

void census_free(struct census *census);

// Walks the goroutine's own stack, and gives the trace's number. False if another copy may do
// better: the trace ends early, or the copy is not sure and no sure one had the same frames. In
// that last case there is no trace.
bool census_walk(struct census *census, struct process_view *view, const struct go_runtime *runtime,
                 const struct goroutine_copy *copy, uint32_t *trace);

// The goroutine's entry, for the caller to add; it has no thread yet.
struct goroutine census_describe(struct census *census, struct process_view *view,
                                 const struct go_runtime *runtime,
                                 const struct goroutine_copy *copy, uint32_t trace);
