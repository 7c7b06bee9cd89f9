// Copies a thread's stacks into memory that was set aside beforehand.
#pragma once

#include "target/live/kernel/process.h"

struct stack_store {
    uint8_t *start, *next, *end;
};

// Only the pages that get used cost anything. A shared store also takes a forked child's copies.
struct stack_store stack_store_new(size_t size, bool is_shared);
void stack_store_free(struct stack_store *store);

// The most that copy_stacks can use for this look.
size_t look_size(const struct look *look);

// Fills the ranges of `copy`, whose sp is known. It allocates nothing, so a thread may be held.
void copy_stacks(const struct live_process *process, const struct look *look,
                 struct stack_store *store, struct thread_copy *copy);
// The same, from another address than sp, after the ranges that `copy` has.
void add_stacks(const struct live_process *process, const struct look *look, uint64_t from,
                struct stack_store *store, struct thread_copy *copy);
