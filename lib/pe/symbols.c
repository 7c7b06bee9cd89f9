#include "pe/symbols.h"

#include "pe/functions.h"

struct pe_symbol {
    uint64_t address;
    const char *name;
    size_t rank; // of several names for an address, the lowest wins
};

struct pe_symbols {
    const struct pe_file *pe;
    VEC(struct pe_symbol) all;
    bool names_every_function;
    struct arena arena;
};

static void add(struct pe_symbols *symbols, uint64_t address, const char *name) {
    const struct segment *segment = image_segment_at(symbols->pe->image, address);
    if (name && *name && segment && segment->flags & PF_X)
        vec_push(&symbols->all, {address, name, symbols->all.count});
}

static void add_exports(struct pe_symbols *symbols) {
    const struct pe_file *pe = symbols->pe;
    struct cursor header = cursor_at(image_bytes_at(pe->image, pe->exports), 24);
    uint32_t count = pe->exports_size ? cursor_u32(&header) : 0;
    struct bytes addresses = image_bytes_at(pe->image, cursor_u32(&header));
    struct cursor names = cursor_at(image_bytes_at(pe->image, cursor_u32(&header)), 0);
    struct cursor places = cursor_at(image_bytes_at(pe->image, cursor_u32(&header)), 0);
    for (; count && !names.failed; count--) {
        struct cursor entry = cursor_at(addresses, cursor_u16(&places) * UINT64_C(4));
        uint32_t address = cursor_u32(&entry), name = cursor_u32(&names);
        // An address inside the directory is the name of another DLL's export.
        if (address - pe->exports >= pe->exports_size)
            add(symbols, address, bytes_string(image_bytes_at(pe->image, name), 0));
    }
}

static const char *coff_name(struct pe_symbols *symbols, struct bytes field) {
    struct cursor cursor = cursor_at(field, 0);
    return cursor_u32(&cursor) ? arena_copy(&symbols->arena, field.data, field.size)
                               : bytes_string(symbols->pe->coff_strings, cursor_u32(&cursor));
}

static void add_coff_symbols(struct pe_symbols *symbols) {
    enum { ENTRY_SIZE = 18, FUNCTION_TYPE = 0x20, EXTERNAL = 2, STATIC = 3 };
    const struct image *image = symbols->pe->image;
    for (struct cursor cursor = cursor_at(symbols->pe->coff_symbols, 0); cursor_left(&cursor);) {
        struct bytes name = cursor_bytes(&cursor, 8);
        uint32_t offset = cursor_u32(&cursor), section = cursor_u16(&cursor) - 1U;
        uint16_t type = cursor_u16(&cursor);
        uint8_t storage = cursor_u8(&cursor);
        cursor_bytes(&cursor, (size_t)cursor_u8(&cursor) * ENTRY_SIZE);
        if (section >= image->segments.count ||
            !(storage == EXTERNAL || (storage == STATIC && type == FUNCTION_TYPE)))
            continue;
        symbols->names_every_function |= type == FUNCTION_TYPE;
        size_t before = symbols->all.count;
        add(symbols, image->segments.items[section].address + offset, coff_name(symbols, name));
        // The linker's own marks, such as that of the start of the code, have no type.
        if (type != FUNCTION_TYPE && symbols->all.count > before)
            vec_last(&symbols->all)->rank += UINT32_MAX;
    }
}

static int by_address(const void *left, const void *right) {
    const struct pe_symbol *a = left, *b = right;
    return COMPARE(a->address, b->address) ?: COMPARE(b->rank, a->rank);
}

struct pe_symbols *pe_symbols_new(const struct pe_file *pe) {
    struct pe_symbols *symbols = NEW(struct pe_symbols);
    symbols->pe = pe;
    add_exports(symbols);
    add_coff_symbols(symbols);
    vec_sort(&symbols->all, by_address);
    return symbols;
}

void pe_symbols_free(struct pe_symbols *symbols) {
    if (!symbols)
        return;
    vec_free(&symbols->all);
    arena_free(&symbols->arena);
    free(symbols);
}

// Nothing says where a leaf ends. But the next one starts on a multiple of 16, after a return, a
// jump or padding, so up to the first byte that may be one of those it is the same function.
static bool is_same_leaf(const struct pe_file *pe, uint64_t start, uint64_t address) {
    enum { ALIGNMENT = 16, RETURN = 0xc3, PADDING = 0xcc, JUMP = 0xe9 };
    uint64_t boundary = MAX(address - address % ALIGNMENT, start);
    struct bytes code = bytes_slice(image_bytes_at(pe->image, start), 0, boundary - start);
    for (size_t i = 0; i < code.size; i++)
        if (code.data[i] == RETURN || code.data[i] == PADDING || code.data[i] == JUMP)
            return false;
    return pe->image->arch || address == start;
}

const char *pe_symbols_find(const struct pe_symbols *symbols, uint64_t address) {
    const struct pe_file *pe = symbols->pe;
    struct pe_function function = {0};
    bool has_entry = pe_function_before(pe, address, &function) && address < function.end;
    if (has_entry)
        address = pe_function_entry(pe, function);
    size_t below = COUNT_UP_TO(symbols->all.items, symbols->all.count, address, address);
    if (!below)
        return NULL;
    const struct pe_symbol *symbol = &symbols->all.items[below - 1];
    if (has_entry)
        return symbol->address == address ? symbol->name : NULL;
    bool is_leaf =
        symbol->address >= function.end &&
        image_segment_at(pe->image, address) == image_segment_at(pe->image, symbol->address);
    return is_leaf && (symbols->names_every_function || is_same_leaf(pe, symbol->address, address))
               ? symbol->name
               : NULL;
}
