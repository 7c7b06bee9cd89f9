#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local jmp_buf *rescue;

jmp_buf *alloc_set_rescue(jmp_buf *place) {
    jmp_buf *before = rescue;
    rescue = place;
    return before;
}

void out_of_memory(void) {
    if (rescue)
        longjmp(*rescue, 1);
    fputs("stackpeek: out of memory\n", stderr);
    abort();
}

static void *must_have(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *alloc_zeroed(size_t count, size_t size) {
    return must_have(calloc(count ? count : 1, size));
}

void *alloc_resize(void *items, size_t count, size_t size) {
    return must_have(reallocarray(items, count ? count : 1, size));
}

char *alloc_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_have(length < 0 ? NULL : text);
}
