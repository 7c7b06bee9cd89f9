// Many small allocations that are freed together. A zeroed arena is empty.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left, total;
};

// `count` zeroed items, aligned to 8 bytes.
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
// A copy followed by a zero byte, so that it serves for text too.
void *arena_copy(struct arena *arena, const void *data, size_t size)
    __attribute__((returns_nonnull));
// A copy of `text`; NULL stays NULL.
const char *arena_text(struct arena *arena, const char *text);
const char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

// Leaves the arena empty and usable.
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
