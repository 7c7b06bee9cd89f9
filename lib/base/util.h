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

// By bisection, how many indexes below `count` satisfy `condition`, which is an expression of
// `index` that holds up to some point and not after it.
#define COUNT_WHILE(index, count, condition)          \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (condition)                            \
                low_ = index + 1;                     \
            else                                      \
                high_ = index;                        \
        }                                             \
        low_;                                         \
    })

// How many of `count` items, sorted by their member `field`, have it at or below `key`. The item
// that may cover an address is the one before that index.
#define COUNT_UP_TO(items, count, field, key) COUNT_WHILE(at_, count, (items)[at_].field <= (key))
