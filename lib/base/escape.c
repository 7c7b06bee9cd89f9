#include "base/escape.h"

#include <stdio.h>

// The length of the UTF-8 sequence at `text`, or 0 if it is invalid.
static size_t decode(const uint8_t *text, uint32_t *character) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *text < 0x80   ? 1
                    : *text < 0xc0 ? 0
                    : *text < 0xe0 ? 2
                    : *text < 0xf0 ? 3
                    : *text < 0xf8 ? 4
                                   : 0;
    uint32_t value = length == 1 ? *text : *text & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text[i] & 0x3f);
    }
    *character = value;
    return value < lowest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)
               ? 0
               : length;
}

static bool is_control(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static void escape(struct buffer *out, const char *text, bool is_json) {
    for (const uint8_t *at = (const uint8_t *)text;;) {
        const uint8_t *plain = at;
        while (*at >= ' ' && *at < 0x7f && !(is_json && (*at == '"' || *at == '\\')))
            at++;
        buffer_add(out, plain, (size_t)(at - plain));
        if (!*at)
            return;
        uint32_t character;
        size_t length = decode(at, &character);
        if (!length || (!is_json && is_control(character))) {
            buffer_format(out, is_json ? "\\\\x%02x" : "\\x%02x", *at);
            length = 1;
        } else if (is_control(character)) {
            buffer_format(out, "\\u%04x", character);
        } else {
            if (length == 1)
                buffer_char(out, '\\');
            buffer_add(out, at, length);
        }
        at += length;
    }
}

void escape_for_terminal(struct buffer *out, const char *text) {
    escape(out, text, false);
}

void escape_for_json(struct buffer *out, const char *text) {
    buffer_char(out, '"');
    escape(out, text, true);
    buffer_char(out, '"');
}

void escape_message(struct buffer *out, const char *format, va_list arguments) {
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    escape_for_terminal(out, message);
    buffer_char(out, '\n');
}
