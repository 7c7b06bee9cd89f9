// A PDB file: every scope of every module, lookups, and the public symbols.
#include "pdb/pdb.h"
#include "demangle/demangle.h"
#include "fuzz.h"

static void use_address(struct pdb *pdb, uint64_t address) {
    struct source_frame_list frames = {0};
    pdb_frames(pdb, address, true, &frames);
    pdb_frames(pdb, address, false, &frames);
    use_frames(&frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pdb *pdb = pdb_open((struct bytes){data, size}, NULL);
    if (!pdb)
        return 0;
    vec_each (code, &pdb->index.contributions)
        for (uint64_t eighth = 0; eighth < 8; eighth++)
            use_address(pdb, code->start + (code->end - code->start) / 8 * eighth);
    for (size_t i = 0; i < pdb->index.compilands.count; i++) {
        struct compiland *compiland = pdb_compiland(pdb, i);
        for (size_t scope = 0; scope < compiland->scopes.count; scope++)
            use_text(pdb_scope(pdb, compiland, scope)->name);
    }
    struct arena arena = {0};
    for (size_t i = 0; i < pdb_public_count(&pdb->index); i++)
        use_text(undecorate(&arena, pdb_public(&pdb->index, i).name ?: ""));
    arena_free(&arena);
    use_text(pdb->problem);
    pdb_free(pdb);
    return 0;
}
