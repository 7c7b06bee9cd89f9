// Allocation that cannot fail. Running out of memory ends the process, which is why everything that
// a target can make large is handled in a worker that can be replaced.
#pragma once

#include <setjmp.h>
#include <stdlib.h>

_Noreturn void out_of_memory(void);
// Makes the calling thread jump there instead, or with NULL end the process again. For the library,
// whose host must live on. Returns the place that was set before.
jmp_buf *alloc_set_rescue(jmp_buf *place);

// `count` zeroed items, to be released with free().
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
// Resizes `items`, which may be NULL. New items are not initialised.
void *alloc_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)alloc_zeroed(count, sizeof(type)))
