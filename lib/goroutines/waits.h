// Finds what goroutines wait on, through the runtime's record of each wait (a sudog).
#pragma once

#include "goroutines/gather.h"
#include "goroutines/runtime.h"
#include "model/memory.h"

// One goroutine's question and answer.
struct wait_query {
    uint64_t address; // of its g
    const struct g_record *g;
    struct bytes stack;
    uint64_t *answer; // a channel, a semaphore, or 0
    size_t first_wish, wish_count;
};

// A zeroed reader is empty.
struct wait_reader {
    VEC(struct wait_query) queries;
    struct gather gather;
    size_t slot; // the word of a stack that last led to a semaphore's sudog, plus one
};

// Does nothing for a goroutine that waits for neither one channel nor a semaphore.
void waits_want(struct wait_reader *reader, const struct go_runtime *runtime,
                struct wait_query query);
// Answers the queries, and forgets them.
void waits_read(struct wait_reader *reader, const struct go_runtime *runtime);
void waits_free(struct wait_reader *reader);

// What a goroutine waits for if it is in this function, and how far into that its semaphore is.
enum goroutine_awaited awaited_in(const char *function, uint32_t *semaphore_offset);
