#include "snapshot/stacks/foresight.h"

enum { NEW_MODULES_MIN = 12 };

struct forecast {
    struct foresight *foresight;
    const struct mappings *mappings;
    uint64_t addresses[EXPECTED_MAPPINGS_MAX];
    size_t count;
};

static void consider(struct forecast *forecast, uint64_t address) {
    const struct mapping *mapping = mappings_find(forecast->mappings, address);
    if (!mapping || !mapping->inode || !(mapping->access & MAPPING_EXECUTE) ||
        forecast->count == EXPECTED_MAPPINGS_MAX ||
        map_get(&forecast->foresight->inodes, mapping->inode))
        return;
    map_put(&forecast->foresight->inodes, mapping->inode, true);
    forecast->addresses[forecast->count++] = mapping->start;
}

// Any word may be a return address. A dead one costs a file that is opened in vain.
static void consider_stack(struct forecast *forecast, struct bytes stack, size_t word_size) {
    uint64_t lowest = forecast->mappings->all.items[0].start;
    for (size_t offset = 0; offset + word_size <= stack.size; offset += word_size) {
        uint64_t word = unchecked_word(stack.data + offset, word_size);
        if (word >= lowest)
            consider(forecast, word);
    }
}

void foresee_modules(struct foresight *foresight, const struct address_space *space,
                     const struct thread_copy *copies, size_t count) {
    size_t seen = foresight->modules_seen;
    foresight->modules_seen = space->loaded.count;
    if (space->loaded.count < seen + NEW_MODULES_MIN)
        return;
    for (size_t i = seen; i < space->loaded.count; i++) {
        const struct mapping *first =
            mappings_find(&space->mappings, space->loaded.items[i]->start);
        map_put(&foresight->inodes, first ? first->inode : 0, true);
    }
    struct target *target = space->target;
    struct forecast forecast = {foresight, &space->mappings};
    for (const struct thread_copy *copy = copies; copy < copies + count; copy++) {
        consider(&forecast, copy->registers.values[target->arch->pc]);
        if (copy->range_count)
            consider_stack(&forecast, copy->ranges[0].bytes, target->arch->word_size);
    }
    target->expect_mappings(target, forecast.addresses, forecast.count);
}

void foresight_free(struct foresight *foresight) {
    map_free(&foresight->inodes);
}
