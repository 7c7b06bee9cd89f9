// Numbered pieces of text. A location stands in many stacks, and is put into words only once.
#pragma once

#include "base/buffer.h"

// A zeroed one is empty.
struct phrases {
    struct buffer text;
    VEC(size_t) ends;
};

// Call it after appending each one to `text`, in order.
static inline void phrases_close(struct phrases *phrases) {
    vec_push(&phrases->ends, phrases->text.count);
}

static inline void phrases_copy(const struct phrases *phrases, uint32_t index, struct buffer *out) {
    size_t start = index ? phrases->ends.items[index - 1] : 0;
    buffer_add(out, phrases->text.items + start, phrases->ends.items[index] - start);
}

static inline void phrases_free(struct phrases *phrases) {
    vec_free(&phrases->text);
    vec_free(&phrases->ends);
}
