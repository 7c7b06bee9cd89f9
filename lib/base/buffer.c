#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_format(struct buffer *buffer, const char *format, ...) {
    for (size_t room = 128;;) {
        vec_reserve(buffer, room);
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->count += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_decimal(struct buffer *buffer, uint64_t value) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_add(buffer, digits + first, sizeof digits - first);
}

void buffer_hex(struct buffer *buffer, struct bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_char(buffer, digits[bytes.data[i] >> 4]);
        buffer_char(buffer, digits[bytes.data[i] & 15]);
    }
}
