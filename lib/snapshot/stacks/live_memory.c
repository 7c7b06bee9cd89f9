#include "snapshot/stacks/live_memory.h"

static bool read_live(struct memory *memory, uint64_t address, void *out, size_t size) {
    struct live_memory *live = CONTAINER_OF(memory, struct live_memory, memory);
    if (memory_read(live->copy, address, out, size))
        return true;
    if (address < live->low || address >= live->high)
        return false;
    live->was_used = true;
    struct memory_read read = {address, live->chunk, MIN(sizeof live->chunk, live->high - address)};
    live->target->read(live->target, &read, 1);
    memory->window = (struct memory_range){address, {live->chunk, read.size}};
    return read.size >= size && memory_read(memory, address, out, size);
}

void live_memory_init(struct live_memory *live, struct memory *copy, struct target *target,
                      uint64_t low, uint64_t high) {
    live->memory = (struct memory){copy->window, read_live};
    live->copy = copy;
    live->target = target;
    live->low = low;
    live->high = high;
    live->was_used = false;
}
