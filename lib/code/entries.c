#include "code/entries.h"

// Reading a larger file would take longer than all the rest of a snapshot.
#define SCAN_MAX (4 * MIB)
#define FUNCTION_MAX (64 * KIB)

static void mark(void *context, uint64_t address) {
    struct entries *entries = context;
    uint64_t offset = address - entries->low;
    if (offset < entries->size)
        entries->bits[offset / 64] |= UINT64_C(1) << offset % 64;
}

// This finds the addends of relocations too, since their table is loaded.
static void mark_pointers(struct entries *entries, struct bytes data) {
    size_t word = entries->program->arch->word_size;
    for (size_t at = 0; at + word <= data.size; at += word)
        mark(entries, unchecked_word(data.data + at, word));
}

static void scan(struct entries *entries) {
    const struct program *program = entries->program;
    const struct image *image = program->image;
    struct code_span code = image_code_span(image);
    uint64_t total = 0;
    vec_each (segment, &image->segments)
        total += segment->type == PT_LOAD ? MIN(segment->file_size, SCAN_MAX + 1) : 0;
    *entries = (struct entries){program, true, code.low};
    if (total > SCAN_MAX || code.size > SCAN_MAX)
        return;
    entries->size = code.size;
    entries->bits = NEW_ARRAY(uint64_t, entries->size / 64 + 1);
    vec_each (segment, &image->segments) {
        struct bytes data = bytes_slice(image->file, segment->offset, segment->file_size);
        if (segment->type != PT_LOAD || !data.size)
            continue;
        if (segment->flags & PF_X)
            program->set->each_reference(image, data, segment->address, mark, entries);
        else
            mark_pointers(entries, bytes_from(data, -segment->address % 8));
    }
    struct symbol symbol;
    for (size_t i = 0; i < symbol_table_count(program->symbols); i++)
        if (symbol_table_get(program->symbols, i, &symbol))
            mark(entries, symbol.address);
    mark(entries, image->entry);
}

void entries_free(struct entries *entries) {
    free(entries->bits);
}

bool entries_has(struct entries *entries, uint64_t address) {
    if (!entries->is_scanned)
        scan(entries);
    if (!entries->bits)
        return entries->program->set->is_prologue(entries->program->image, address);
    uint64_t offset = address - entries->low;
    return offset < entries->size && entries->bits[offset / 64] >> offset % 64 & 1;
}

// Whether what comes before `address` could be the end of a function. Decoding that starts at an
// arbitrary byte falls into step within a few instructions.
static bool follows_an_end(const struct entries *entries, uint64_t address) {
    const struct program *program = entries->program;
    if (address == entries->low)
        return true;
    vec_each (section, &program->image->sections)
        if (section->address == address)
            return true;
    for (uint64_t distance = 48; distance > 45; distance--) {
        struct instruction last = {.address = address - MIN(distance, address - entries->low)};
        while (instruction_end(&last) < address)
            last = program_decode(program, instruction_end(&last));
        if (instruction_end(&last) == address)
            return (last.flow != FLOW_NEXT && last.flow != FLOW_BRANCH) ||
                   last.effect == EFFECT_PADDING;
    }
    return false;
}

// Bounds the decoding in code where every byte is referred to.
enum { REJECTED_MAX = 64 };

static uint64_t search(struct entries *entries, uint64_t address, int direction) {
    for (size_t distance = 0, rejected = 0; distance < FUNCTION_MAX && rejected < REJECTED_MAX;
         distance++, address += (uint64_t)direction)
        if (entries_has(entries, address)) {
            if (follows_an_end(entries, address))
                return address;
            rejected++;
        }
    return 0;
}

uint64_t entries_at_or_below(struct entries *entries, uint64_t address) {
    return search(entries, address, -1);
}

uint64_t entries_above(struct entries *entries, uint64_t address) {
    size_t left = image_bytes_at(entries->program->image, address).size;
    return search(entries, address + 1, 1) ?: address + MIN(left, FUNCTION_MAX);
}
