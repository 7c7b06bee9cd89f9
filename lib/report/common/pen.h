// Colour, for a terminal.
#pragma once

#include "base/escape.h"

enum style {
    STYLE_HEADING,
    STYLE_RUNNING,
    STYLE_FUNCTION,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_PLAIN
};

// Where styled text goes.
struct pen {
    struct buffer *out;
    bool has_colour;
};

// The style lasts until the next call.
static inline void pen_style(const struct pen *pen, enum style style) {
    static const char *const codes[] = {"\033[0;1m", "\033[0;1;32m", "\033[0;36m",
                                        "\033[0;2m", "\033[0;33m",   "\033[0m"};
    if (pen->has_colour)
        buffer_text(pen->out, codes[style]);
}

// Writes text, which may come from the target, and returns to the plain style.
static inline void pen_write(const struct pen *pen, enum style style, const char *text) {
    pen_style(pen, style);
    escape_for_terminal(pen->out, text);
    pen_style(pen, STYLE_PLAIN);
}
