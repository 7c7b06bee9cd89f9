// A target's memory, wherever its bytes come from.
#pragma once

#include "base/cursor.h"

// Bytes copied from `address` onwards.
struct memory_range {
    uint64_t address;
    struct bytes bytes;
};

struct memory {
    // Reads inside this range need no call: it is the stack being walked. It may be empty.
    struct memory_range window;
    // Reads all of `size` bytes or fails. It may move the window. NULL if there is only the window.
    bool (*read)(struct memory *memory, uint64_t address, void *out, size_t size);
};

static inline bool range_holds(const struct memory_range *range, uint64_t address, size_t size) {
    return size <= range->bytes.size && address - range->address <= range->bytes.size - size;
}

static inline bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size) {
    if (!range_holds(&memory->window, address, size))
        return memory->read && memory->read(memory, address, out, size);
    memcpy(out, memory->window.bytes.data + (address - memory->window.address), size);
    return true;
}

// An unsigned little-endian number of 1 to 8 bytes.
static inline bool memory_read_word(struct memory *memory, uint64_t address, size_t size,
                                    uint64_t *value) {
    *value = 0;
    return size == 8 ? memory_read(memory, address, value, 8) // a constant size copies in one move
                     : memory_read(memory, address, value, size);
}
