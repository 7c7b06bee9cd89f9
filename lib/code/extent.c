#include "code/extent.h"

// No more than this is left between two functions to align the second.
enum { PADDING_MAX = 64 };

bool extent_find(const struct program *program, uint64_t address, struct extent *extent) {
    struct fde fde;
    struct symbol symbol;
    if (cfi_table_find(program->eh_frame, address, &fde))
        *extent = (struct extent){fde.start, fde.end, true, fde};
    else if (symbol_table_find(program->symbols, address, &symbol) && symbol.size)
        *extent = (struct extent){symbol.address, symbol.address + symbol.size};
    else
        return false;
    return extent->start < extent->end;
}

// The length of NAME in NAME.cold or NAME.cold.1, otherwise 0.
static size_t cold_name(const struct program *program, const struct extent *extent,
                        const char **name) {
    struct symbol symbol;
    if (!symbol_table_find(program->symbols, extent->start, &symbol))
        return 0;
    const char *suffix = strstr(symbol.name, ".cold");
    *name = symbol.name;
    return suffix ? (size_t)(suffix - symbol.name) : 0;
}

bool extent_is_entry(const struct program *program, const struct extent *extent) {
    const char *name;
    if (cold_name(program, extent, &name))
        return false;
    if (!extent->has_fde)
        return true;
    struct cfi_row row;
    return cfi_row_at(&extent->fde, extent->start, &row) && row.cfa.kind == RULE_REGISTER &&
           row.cfa.base == program->arch->sp && row.cfa.offset == arch_call_push(program->arch);
}

bool extent_parent_by_order(const struct extent *extent, struct extent *parent) {
    struct fde fde;
    if (!extent->has_fde || !cfi_previous_fde(&extent->fde, &fde) || fde.start == fde.end ||
        extent->start - fde.end <= PADDING_MAX)
        return false;
    *parent = (struct extent){fde.start, fde.end, true, fde};
    return true;
}

bool extent_parent_by_name(const struct program *program, const struct extent *extent,
                           size_t *position, struct extent *parent) {
    const char *name;
    size_t length = cold_name(program, extent, &name);
    while (length && *position < symbol_table_count(program->symbols)) {
        struct symbol symbol;
        if (symbol_table_get(program->symbols, (*position)++, &symbol) &&
            strncmp(symbol.name, name, length) == 0 && !symbol.name[length] &&
            extent_find(program, symbol.address, parent))
            return true;
    }
    return false;
}
