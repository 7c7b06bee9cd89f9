#include "symbolize/windows.h"

#include "demangle/demangle.h"
#include "pdb/pdb.h"
#include "pe/symbols.h"

void pdb_symbolize(struct pdb *pdb, uint64_t address, bool with_source, struct arena *arena,
                   struct source_frame_list *frames) {
    pdb_frames(pdb, address, with_source, frames);
    if (frames->count && vec_last(frames)->function)
        vec_last(frames)->function = undecorate(arena, vec_last(frames)->function);
}

void pe_symbolize(struct module *module, const struct module_origin *origin, uint64_t address,
                  bool with_source, struct source_frame_list *frames) {
    if (module_pdb(module, origin)) {
        pdb_symbolize(module->pdb, address, with_source, &module->arena, frames);
        module->note = module->pdb->problem ?: module->note;
    }
    if (frames->count)
        return;
    if (with_source)
        module_source_frames(module, origin, module->pe->preferred_base + address, frames);
    const char *name = pe_symbols_find(module_pe_symbols(module), address);
    if (name && !frames->count)
        vec_push(frames, {0});
    if (name)
        vec_last(frames)->function = name;
    vec_each (frame, frames)
        if (frame->function)
            frame->function = *frame->function == '?' ? undecorate(&module->arena, frame->function)
                                                      : demangle(&module->arena, frame->function);
}
