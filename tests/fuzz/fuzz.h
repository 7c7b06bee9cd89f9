// What the libFuzzer harnesses share.
#pragma once

#include "base/vec.h"
#include "cfi/recipe.h"
#include "model/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A copy with not a byte to spare, for a parser that takes over its input.
static inline void *exact_copy(const uint8_t *data, size_t size) {
    return memcpy(alloc_resize(NULL, size ?: 1, 1), data, size);
}

// Reads a string to its end, so that the sanitizer sees one that has none.
static inline void use_text(const char *text) {
    static volatile size_t total;
    total += text ? strlen(text) : 0;
}

static inline void use_frames(struct source_frame_list *frames) {
    vec_each (frame, frames) {
        use_text(frame->function);
        use_text(frame->file);
    }
    vec_free(frames);
}

// Memory whose contents follow from their address, with holes.
static inline bool read_made_up(struct memory *memory, uint64_t address, void *out, size_t size) {
    (void)memory;
    memset(out, (int)(address >> 3 & 0xff), size);
    return address % 4096 < 3072;
}

// All but one are known.
static inline struct registers made_up_registers(void) {
    struct registers registers = {0};
    for (unsigned number = 1; number < arch_x86_64.register_count; number++)
        registers_set(&registers, number, number * UINT64_C(0x1008));
    return registers;
}

static inline void use_row(const struct arch *arch, const struct cfi_row *row) {
    struct arena arena = {0};
    struct registers registers = made_up_registers(), caller;
    struct cfi_context context = {&registers, &(struct memory){.read = read_made_up}, 0,
                                  arch->word_size};
    cfi_recipe_apply(cfi_recipe_new(&arena, arch, row), arch, &context, &caller);
    arena_free(&arena);
}
