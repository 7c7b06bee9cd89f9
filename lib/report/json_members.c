#include "report/json_members.h"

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

void next_item(struct buffer *out, bool is_first, const char *indent) {
    buffer_text(out, is_first ? "\n" : ",\n");
    buffer_text(out, indent);
}
