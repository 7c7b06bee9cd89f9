#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/util.h"

struct arena_block {
    struct arena_block *previous;
    uint64_t data[];
};

static void *take(struct arena *arena, size_t size) {
    size_t words = size / 8 + 1;
    if (words > arena->left / 8) {
        // Blocks grow with the arena, so that small arenas touch few pages.
        size_t block_words = MAX(words, MIN(MAX(arena->total, 2 * KIB), MIB) / 8);
        struct arena_block *block = alloc_resize(NULL, block_words + 1, 8);
        block->previous = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)block->data;
        arena->left = block_words * 8;
        arena->total += arena->left;
    }
    void *memory = arena->next;
    arena->next += words * 8;
    arena->left -= words * 8;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX; // fails as out of memory
    return memset(take(arena, bytes), 0, bytes);
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    char *copy = take(arena, size);
    if (size)
        memcpy(copy, data, size);
    copy[size] = 0;
    return copy;
}

const char *arena_text(struct arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

const char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = take(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
