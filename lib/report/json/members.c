#include "report/json/members.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/escape.h"

void member_key(struct buffer *out, const char *name) {
    buffer_text(out, ", \"");
    buffer_text(out, name);
    buffer_text(out, "\": ");
}

void text_member(struct buffer *out, const char *name, const char *value) {
    if (!value)
        return;
    member_key(out, name);
    escape_for_json(out, value);
}

void known_number_member(struct buffer *out, const char *name, uint64_t value) {
    if (!value)
        return;
    member_key(out, name);
    buffer_decimal(out, value);
}

void flag_member(struct buffer *out, const char *name, bool value) {
    member_key(out, name);
    buffer_text(out, value ? "true" : "false");
}

void address_member(struct buffer *out, const char *name, uint64_t value) {
    member_key(out, name);
    buffer_text(out, "\"0x");
    size_t count = howmany(64 - (size_t)__builtin_clzll(value | 1), 4);
    for (char *digits = buffer_extend(out, count); count--; value /= 16)
        digits[count] = "0123456789abcdef"[value % 16];
    buffer_char(out, '"');
}

void time_member(struct buffer *out, int64_t time) {
    struct tm parts = {0};
    gmtime_r(&(time_t){time / SECOND}, &parts);
    char text[64];
    strftime(text, sizeof text, "%FT%T", &parts);
    member_key(out, "time");
    buffer_format(out, "\"%s.%03dZ\"", text, (int)(time % SECOND / MILLISECOND));
}

void next_item(struct buffer *out, bool is_first, const char *indent) {
    buffer_text(out, is_first ? "\n" : ",\n");
    buffer_text(out, indent);
}

void json_location(struct buffer *out, const struct location *location, const char *module,
                   bool has_method) {
    size_t count = MAX(location->frames.count, 1);
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *frame =
            location->frames.count ? &location->frames.items[i] : &(struct source_frame){0};
        next_item(out, !i, "    ");
        buffer_char(out, '{');
        if (!location->hides_address)
            buffer_format(out, "\"address\": \"0x%" PRIx64 "\", ", location->address);
        buffer_text(out, i + 1 < count ? "\"inlined\": true" : "\"inlined\": false");
        text_member(out, "module", module);
        if (module)
            address_member(out, "offset", location->offset);
        text_member(out, "function", frame->function);
        text_member(out, "file", frame->file);
        known_number_member(out, "line", frame->line);
        known_number_member(out, "start_line", frame->start_line);
        text_member(out, "kind", frame_kind_name(frame->kind));
        if (location->is_signal)
            flag_member(out, "signal", true);
        text_member(out, "method", has_method ? frame_method_name(location->method) : NULL);
        buffer_char(out, '}');
    }
}
