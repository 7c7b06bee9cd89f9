// The names of Microsoft's compiler: "?" and then the name's parts from the innermost outwards,
// each ending in "@", one more "@", and the type.
#include <ctype.h>

#include "base/buffer.h"
#include "demangle/demangle.h"

enum { PARTS_MAX = 32, REMEMBERED_MAX = 10 };

struct parts {
    struct bytes all[PARTS_MAX], remembered[REMEMBERED_MAX];
    size_t count, remembered_count;
};

// False at a template or a local scope, which can be skipped only by reading types.
static bool read_parts(const char *at, struct parts *parts) {
    while (*at != '@') {
        size_t length = strcspn(at, "@?");
        if (parts->count == PARTS_MAX)
            return false;
        if (isdigit((unsigned char)*at)) { // a part that has been given before
            if ((size_t)(*at - '0') >= parts->remembered_count)
                return false;
            parts->all[parts->count++] = parts->remembered[*at++ - '0'];
            continue;
        }
        if (at[length] != '@')
            return false;
        parts->all[parts->count++] = (struct bytes){(const uint8_t *)at, length};
        if (parts->remembered_count < REMEMBERED_MAX)
            parts->remembered[parts->remembered_count++] = parts->all[parts->count - 1];
        at += length + 1;
    }
    return parts->count;
}

const char *undecorate(struct arena *arena, const char *symbol) {
    if (*symbol != '?')
        return symbol;
    bool is_destructor = starts_with(symbol, "??1");
    bool is_named_by_class = is_destructor || starts_with(symbol, "??0");
    struct parts parts = {0};
    if (!read_parts(symbol + (is_named_by_class ? 3 : 1), &parts))
        return symbol;
    struct buffer name = {0};
    for (size_t i = parts.count; i--;) {
        buffer_add(&name, parts.all[i].data, parts.all[i].size);
        buffer_text(&name, i || is_named_by_class ? "::" : "");
    }
    buffer_text(&name, is_destructor ? "~" : "");
    if (is_named_by_class)
        buffer_add(&name, parts.all[0].data, parts.all[0].size);
    symbol = arena_text(arena, buffer_string(&name));
    vec_free(&name);
    return symbol;
}
