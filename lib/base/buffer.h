// Bytes or text built by appending. A zeroed buffer is empty; release it with vec_free.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

// Appends `size` bytes for the caller to fill.
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    vec_reserve(buffer, size);
    buffer->count += size;
    return buffer->items + buffer->count - size;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size) {
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_char(struct buffer *buffer, char character) {
    vec_push(buffer, character);
}

// Removes the first `size` bytes.
static inline void buffer_drop(struct buffer *buffer, size_t size) {
    if (size)
        memmove(buffer->items, buffer->items + size, buffer->count -= size);
}

static inline struct bytes buffer_bytes(const struct buffer *buffer) {
    return (struct bytes){(const uint8_t *)buffer->items, buffer->count};
}

// The contents as a string, valid until the next change.
static inline char *buffer_string(struct buffer *buffer) {
    vec_reserve(buffer, 1);
    buffer->items[buffer->count] = 0;
    return buffer->items;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Several times faster than buffer_format, for output that has a number on every line.
void buffer_decimal(struct buffer *buffer, uint64_t value);
// Two lower-case digits for each byte.
void buffer_hex(struct buffer *buffer, struct bytes bytes);
