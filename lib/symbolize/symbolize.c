#include "symbolize/symbolize.h"

#include "demangle/demangle.h"
#include "go/binary.h"
#include "pe/symbols.h"
#include "symbolize/go.h"
#include "symbolize/pdb.h"

// A symbol without a size names the code that the FDE starting at it covers, if there is one.
static const char *symbol_name(struct module *module, const struct module_origin *origin,
                               uint64_t address) {
    if (module->pe)
        return pe_symbols_find(module_pe_symbols(module), address);
    struct symbol symbol;
    struct fde fde;
    if (module_find_symbol(module, origin, address, &symbol))
        return symbol.name;
    bool is_found = cfi_table_find(module->eh_frame, address, &fde)
                        ? module_find_symbol(module, origin, fde.start, &symbol) && !symbol.size
                        : symbol_table_find_label(module->symbols, address, &symbol);
    return is_found ? symbol.name : NULL;
}

// Many addresses share each name, which stays where it is for as long as the module lives.
static const char *readable_name(struct module *module, const char *stored) {
    const char *name = map_get_pointer(&module->readable_names, (uintptr_t)stored);
    if (!name)
        map_put_pointer(&module->readable_names, (uintptr_t)stored,
                        name = demangle(&module->arena, stored));
    return name;
}

void symbolize_once(struct module *module, const struct module_origin *origin, uint64_t address,
                    bool with_source, struct source_frame_list *frames) {
    if (module->pe && module_pdb(module, origin)) {
        pdb_symbolize(module->pdb, address, with_source, &module->arena, frames);
        module->note = module->pdb->problem ?: module->note;
        if (frames->count)
            return;
    }
    if (module->go &&
        go_symbolize(&module->go->table.code, address, with_source, &module->arena, frames))
        return;
    if (with_source)
        module_source_frames(module, origin, address, frames);
    // The symbol wins for the physical function, so that it has one name with and without source.
    const char *name = symbol_name(module, origin, address);
    if (name && !frames->count)
        vec_push(frames, {0});
    if (name)
        vec_last(frames)->function = name;
    vec_each (frame, frames)
        if (frame->function)
            frame->function = readable_name(module, frame->function);
}

struct source_frames symbolize(struct module *module, const struct module_origin *origin,
                               uint64_t address, bool with_source) {
    struct source_frames *known = map_get_pointer(&module->names[with_source], address);
    if (!known) {
        struct source_frame_list frames = {0};
        symbolize_once(module, origin, address, with_source, &frames);
        known = ARENA_NEW(&module->arena, struct source_frames, 1);
        *known = (struct source_frames){
            arena_copy(&module->arena, frames.items, frames.count * sizeof *frames.items),
            frames.count};
        vec_free(&frames);
        map_put_pointer(&module->names[with_source], address, known);
    }
    return *known;
}
