// Keeps arbitrary bytes from a target harmless in an output. The result is valid UTF-8.
#pragma once

#include <stdarg.h>

#include "base/buffer.h"

// Control characters, those that reorder text, and invalid bytes become \xNN.
void escape_for_terminal(struct buffer *out, const char *text);

// A JSON string with its quotes. Invalid bytes, which JSON cannot hold, become the text \xNN.
void escape_for_json(struct buffer *out, const char *text);

// A formatted message, cut to 1,023 bytes and escaped for a terminal, and then a newline.
void escape_message(struct buffer *out, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
