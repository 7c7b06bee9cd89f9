#include "snapshot/stacks/copied_memory.h"

// In an epilogue, CFI still names words below sp. A sample lacks them, and no walk needs them.
enum { POPPED_MAX = 128 };

const struct memory_range *range_with(const struct thread_copy *copy, uint64_t address,
                                      size_t size) {
    for (size_t i = 0; i < copy->range_count; i++)
        if (range_holds(&copy->ranges[i], address, size))
            return &copy->ranges[i];
    return NULL;
}

static bool read_copied(struct memory *memory, uint64_t address, void *out, size_t size) {
    struct copied_memory *copied = CONTAINER_OF(memory, struct copied_memory, memory);
    const struct thread_copy *copy = copied->copy;
    if (address == copied->anchor && copy->range_count > 1)
        copied->is_sample_only = false;
    const struct memory_range *range = range_with(copy, address, size);
    if (!range || (copied->is_sample_only && range != copy->ranges)) {
        if (!copied->first_missed && copy->ranges->address - address > POPPED_MAX)
            copied->first_missed = address;
        copied->missed = address;
        return false;
    }
    // Reads inside the window are not seen here, and the anchor's must be.
    if (!copied->is_sample_only || !copied->anchor)
        memory->window = *range;
    memcpy(out, range->bytes.data + (address - range->address), size);
    return true;
}

struct copied_memory copied_memory_of(const struct thread_copy *copy, const struct look *look) {
    return (struct copied_memory){.memory.read = read_copied,
                                  .copy = copy,
                                  .is_sample_only = copy->thread.read_by == READ_BY_PERF,
                                  .anchor = look->anchor};
}
