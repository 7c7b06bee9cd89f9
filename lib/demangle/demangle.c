#include "demangle/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/buffer.h"

// A short symbol can be made to expand exponentially.
#define NAME_SIZE_MAX (64 * KIB)
// The C++ demangler keeps some 100 bytes on the stack for each character.
#define SYMBOL_SIZE_MAX (16 * KIB)

struct output {
    struct buffer text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context) {
    struct output *output = context;
    if (output->text.count + size > NAME_SIZE_MAX)
        longjmp(output->too_long, 1);
    buffer_add(&output->text, piece, size);
}

static bool run_demanglers(const char *symbol, struct output *output) {
    if (setjmp(output->too_long))
        return false;
    // Rust goes first: its older symbols are valid C++ too, with a hash as their last part.
    if (rust_demangle_callback(symbol, 0, append, output))
        return true;
    output->text.count = 0;
    // The limit that this lifts refuses any symbol of over 1,024 characters.
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append, output);
}

const char *demangle(struct arena *arena, const char *symbol) {
    if (*symbol == '?')
        return undecorate(arena, symbol);
    size_t length = strcspn(symbol, "@");
    if (symbol[length] && length)
        symbol = arena_copy(arena, symbol, length);
    if (length > SYMBOL_SIZE_MAX || (!starts_with(symbol, "_Z") && !starts_with(symbol, "_R")))
        return symbol;
    struct output output = {0};
    if (run_demanglers(symbol, &output))
        symbol = arena_copy(arena, output.text.items, output.text.count);
    vec_free(&output.text);
    return symbol;
}
