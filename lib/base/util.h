// Small macros for any file.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> // MIN, MAX, roundup

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
// -1, 0 or 1, as qsort wants.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SPELL(name) #name
#define SPELL_VALUE(macro) SPELL(macro)

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

// The field of `count` bits that starts at bit `low`.
static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned count) {
    return word << (32 - low - count) >> (32 - count);
}

static inline int64_t bits_signed(uint32_t word, unsigned low, unsigned count) {
    return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

// Arithmetic on a 32-bit machine's addresses wraps at 32 bits.
static inline uint64_t wrap_to_word(uint64_t value, size_t word_size) {
    return word_size == 4 ? (uint32_t)value : value;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Editors on Windows put one at the start of a file.
static inline const char *skip_byte_order_mark(const char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return starts_with(text, mark) ? text + strlen(mark) : text;
}

static inline const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// How many of `count` items, sorted by their uint64_t member `field`, have it at or below `key`.
// The item that may cover an address is the one before that index.
#define COUNT_UP_TO(items, count, field, key)                                        \
    count_up_to((const char *)(items), offsetof(__typeof__(*(items)), field), count, \
                sizeof *(items), key)

static inline size_t count_up_to(const char *items, size_t offset, size_t count, size_t stride,
                                 uint64_t key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)(items + middle * stride + offset) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
