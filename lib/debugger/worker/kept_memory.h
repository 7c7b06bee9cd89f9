// The memory of a retained snapshot: copies of stacks, and pages that were read just after them.
// A zeroed one is empty.
#pragma once

#include "module/address_space.h"

struct kept_memory {
    VEC(struct memory_range) stacks;
    struct map pages; // address to bytes
    struct arena stack_storage, page_storage;
};

// Some neighbours in `stacks`.
struct stack_span {
    size_t first, count;
};

void kept_memory_add_stack(struct kept_memory *kept, struct memory_range range);
// For copies that a later one replaces.
void kept_memory_drop_stacks(struct kept_memory *kept, struct stack_span span);

// Replaces the pages with those that variables are likely to need, up to a limit: the modules'
// data, and what `roots` and the stacks point to.
void kept_memory_read_pages(struct kept_memory *kept, struct address_space *space,
                            const uint64_t *roots, size_t root_count);

// Returns how many bytes it has from `address` on. Copies from different instants can overlap, and
// then `preferred` wins. What a module cannot change comes from its file.
size_t kept_memory_read(const struct kept_memory *kept, struct address_space *space,
                        struct stack_span preferred, uint64_t address, void *out, size_t size);

void kept_memory_free(struct kept_memory *kept);
