// Copies goroutines' stacks while the program runs, in batches of bounded size.
#pragma once

#include "goroutines/runtime.h"

// A goroutine at one instant.
struct goroutine_copy {
    uint64_t address; // of its g
    struct g_record g;
    struct bytes labels; // as labels_get gives them
    // From where it will resume. Empty if it runs, or ran or moved during each attempt to copy it.
    struct memory_range stack;
    uint64_t pc;
    uint64_t wait_address; // of the channel or the semaphore that it waits on; 0 if unknown
    // If not, only the count of its runs vouches for the stack, and that wraps round at 256. The
    // next attempt is sure.
    bool is_sure;
    bool is_last_attempt;
};

struct scan_plan {
    bool is_frozen; // nothing can change, so nothing is checked
    // Called for each living goroutine, in any order and one call at a time. The copy lasts until
    // it returns. False asks for a new copy, unless this attempt is the last, as it soon is then.
    bool (*handle)(void *context, const struct goroutine_copy *copy);
    void *context;
    // Optional: whether a goroutine that counts as running has yet to leave its saved place.
    bool (*is_about_to_run)(void *context, const struct g_record *g);
};

// False if the deadline passed, or the list could not be read.
bool scan_all_goroutines(const struct go_runtime *runtime, const struct scan_plan *plan);
// The same for the g records at `addresses`.
bool scan_goroutines(const struct go_runtime *runtime, const struct scan_plan *plan,
                     const uint64_t *addresses, size_t count);

// Whether nothing shows that a goroutine has run, or its stack has moved, between two readings.
bool g_is_unchanged(const struct g_record *before, const struct g_record *after);
