// Bounds-checked reading of little-endian binary data. A cursor remembers its first failure and
// yields zeros from then on, so a parser reads straight down and checks `failed` once.
#pragma once

#include "base/util.h"

// A view of memory that something else owns.
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_equal(struct bytes a, struct bytes b) {
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

// The part of [offset, offset + size) that exists.
static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size) {
    if (offset >= bytes.size)
        return (struct bytes){0};
    return (struct bytes){bytes.data + offset, MIN(size, bytes.size - offset)};
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset) {
    return bytes_slice(bytes, offset, UINT64_MAX);
}

static inline bool bytes_are(struct bytes bytes, const char *text) {
    return bytes_equal(bytes, (struct bytes){(const uint8_t *)text, strlen(text)});
}

static inline bool bytes_start_with(struct bytes bytes, const char *text) {
    return bytes_are(bytes_slice(bytes, 0, strlen(text)), text);
}

// The zero-terminated string at `offset`, or NULL if it is not wholly inside.
static inline const char *bytes_string(struct bytes bytes, uint64_t offset) {
    struct bytes rest = bytes_from(bytes, offset);
    return rest.size && memchr(rest.data, 0, rest.size) ? (const char *)rest.data : NULL;
}

// A number of 4 or 8 bytes whose bounds the caller has checked, for loops over millions of them.
static inline uint64_t unchecked_word(const uint8_t *data, size_t size) {
    uint64_t wide;
    uint32_t narrow;
    return size == 8 ? *(uint64_t *)memcpy(&wide, data, 8) : *(uint32_t *)memcpy(&narrow, data, 4);
}

struct cursor {
    struct bytes bytes;
    size_t offset;
    bool failed;
};

static inline void cursor_fail(struct cursor *cursor) {
    cursor->offset = cursor->bytes.size;
    cursor->failed = true;
}

static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset) {
    struct cursor cursor = {bytes, offset, false};
    if (offset > bytes.size)
        cursor_fail(&cursor);
    return cursor;
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return cursor->bytes.size - cursor->offset;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return (struct bytes){0};
    }
    struct bytes taken = {size ? cursor->bytes.data + cursor->offset : NULL, size};
    cursor->offset += size;
    return taken;
}

static inline struct bytes cursor_rest(struct cursor *cursor) {
    return cursor_bytes(cursor, cursor_left(cursor));
}

// False if it copies nothing.
static inline bool cursor_copy(struct cursor *cursor, void *out, size_t size) {
    struct bytes taken = cursor_bytes(cursor, size);
    if (taken.data)
        memcpy(out, taken.data, size);
    return taken.data;
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    cursor_copy(cursor, &value, size);
    return value;
}

// The same at `offset`; 0 if it is outside.
static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size) {
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_unsigned(&cursor, size);
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size) {
    size_t shift = (64 - 8 * size) % 64;
    return (int64_t)(cursor_unsigned(cursor, size) << shift) >> shift;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_unsigned(cursor, 8);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    size_t shift = 0;
    uint8_t byte;
    do {
        byte = cursor_u8(cursor);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    if (is_signed && shift < 64 && byte & 0x40)
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor) {
    return (int64_t)cursor_leb(cursor, true);
}

// A zero-terminated string; "" on failure.
static inline const char *cursor_string(struct cursor *cursor) {
    const char *text = bytes_string(cursor->bytes, cursor->offset);
    if (!text) {
        cursor_fail(cursor);
        return "";
    }
    cursor->offset += strlen(text) + 1;
    return text;
}
