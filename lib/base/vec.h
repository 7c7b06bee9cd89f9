// A growable array of any type. A zeroed one is empty. Growing moves the items.
#pragma once

#include "base/alloc.h"
#include "base/util.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

static inline void *vec_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(MAX(needed, 8), *capacity * 2);
    return alloc_resize(items, *capacity, size);
}

// Makes room for `extra` more items.
#define vec_reserve(vec, extra)                                                      \
    ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (extra), \
                             sizeof(__typeof__(*(vec)->items))))

#define vec_push(vec, ...)                                 \
    do {                                                   \
        __typeof__(*(vec)->items) vec_item_ = __VA_ARGS__; \
        vec_reserve(vec, 1);                               \
        (vec)->items[(vec)->count++] = vec_item_;          \
    } while (0)

// Adds copies of `number` items, which need not be aligned.
#define vec_append(vec, from, number)                                                      \
    do {                                                                                   \
        size_t vec_number_ = (number);                                                     \
        vec_reserve(vec, vec_number_);                                                     \
        if (vec_number_)                                                                   \
            memcpy((vec)->items + (vec)->count, from, vec_number_ * sizeof *(vec)->items); \
        (vec)->count += vec_number_;                                                       \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_free(vec) \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

// Runs with `item` pointing at each item in turn.
#define vec_each(item, vec)                              \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                    \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                  : (void)0)
