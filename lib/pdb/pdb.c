#include "pdb/pdb.h"

#include <strings.h>

struct pdb *pdb_open(struct bytes file, struct error *error) {
    struct pdb *pdb = NEW(struct pdb);
    pdb->types.index = &pdb->index;
    bool ok = pdb_index_open(&pdb->index, file, error);
    pdb->compilands = NEW_ARRAY(struct compiland *, pdb->index.compilands.count);
    if (ok)
        return pdb;
    pdb_free(pdb);
    return NULL;
}

void pdb_free(struct pdb *pdb) {
    if (!pdb)
        return;
    for (size_t i = 0; i < pdb->index.compilands.count; i++)
        compiland_free(pdb->compilands[i]);
    free(pdb->compilands);
    pdb_types_free(&pdb->types);
    pdb_index_free(&pdb->index);
    free(pdb);
}

size_t pdb_size(const struct pdb *pdb) {
    if (!pdb)
        return 0;
    size_t size =
        pdb->index.msf.arena.total + pdb->index.contributions.capacity * sizeof(struct code_range);
    for (size_t i = 0; i < pdb->index.compilands.count; i++)
        size += pdb->compilands[i] ? compiland_size(pdb->compilands[i]) : 0;
    return size;
}

struct compiland *pdb_compiland(struct pdb *pdb, size_t number) {
    if (!pdb->compilands[number])
        pdb->compilands[number] = compiland_read(&pdb->index, number);
    return pdb->compilands[number];
}

static uint32_t imported_id(struct pdb *pdb, const struct compiland *importer, uint32_t id) {
    uint32_t local_id, found = 0;
    const char *name = subsections_import(&importer->subsections, &pdb->index, id, &local_id);
    for (size_t i = 0; name && !found && i < pdb->index.compilands.count; i++)
        if (strcasecmp(pdb->index.compilands.items[i].name, name) == 0)
            found = subsections_export(&pdb_compiland(pdb, i)->subsections, local_id);
    return found;
}

const struct pdb_scope *pdb_scope(struct pdb *pdb, struct compiland *compiland, size_t scope) {
    bool was_open = compiland->scopes.items[scope].is_open;
    struct pdb_scope *opened = compiland_open_scope(compiland, scope);
    if (was_open || opened->name)
        return opened;
    uint32_t id = opened->inlinee;
    if (is_imported_id(id) && !(id = (uint32_t)map_get(&compiland->imported_ids, id))) {
        id = imported_id(pdb, compiland, opened->inlinee) ?: 1;
        map_put(&compiland->imported_ids, opened->inlinee, id);
    }
    opened->name = pdb_function_name(&pdb->types, id);
    compiland->is_damaged |= !opened->name;
    return opened;
}

static void reverse_from(struct source_frame_list *frames, size_t first) {
    for (size_t last = frames->count; first + 1 < last; first++, last--) {
        struct source_frame outer = frames->items[first];
        frames->items[first] = frames->items[last - 1];
        frames->items[last - 1] = outer;
    }
}

// Each scope's own line at an address is that of the call which it makes there.
static void add_scopes(struct pdb *pdb, struct compiland *compiland, struct pdb_piece piece,
                       uint64_t address, struct source_frame_list *frames) {
    size_t first = frames->count;
    for (;;) {
        const struct pdb_scope *scope = pdb_scope(pdb, compiland, piece.scope);
        vec_push(frames, {scope->name,
                          subsections_file(&compiland->subsections, &pdb->index, piece.line.file),
                          piece.line.line, scope->start_line});
        struct code_ranges pieces = compiland_pieces_in(compiland, scope);
        const struct code_range *inner = code_ranges_find(&pieces, address);
        if (!inner)
            break;
        piece = compiland->pieces.items[inner->owner];
    }
    reverse_from(frames, first);
}

void pdb_frames(struct pdb *pdb, uint64_t address, bool with_source,
                struct source_frame_list *frames) {
    const struct code_range *contribution = code_ranges_find(&pdb->index.contributions, address);
    if (!contribution)
        return;
    struct compiland *compiland = pdb_compiland(pdb, contribution->owner);
    const struct code_range *function = code_ranges_find(&compiland->functions, address);
    struct source_line line = with_source ? subsections_line(&compiland->subsections, address)
                                          : (struct source_line){NO_FILE};
    if (function && with_source) {
        add_scopes(pdb, compiland, (struct pdb_piece){(uint32_t)function->owner, line}, address,
                   frames);
    } else if (function) {
        vec_push(frames, {compiland->scopes.items[function->owner].name});
    } else {
        struct source_frame frame = {
            pdb_public_name(&pdb->index, address),
            subsections_file(&compiland->subsections, &pdb->index, line.file), line.line};
        if (frame.function || frame.file)
            vec_push(frames, frame);
    }
    if (compiland->is_damaged && !pdb->problem)
        pdb->problem = arena_format(&pdb->index.msf.arena,
                                    "the PDB is corrupt in the module %s, so frames may be missing",
                                    pdb->index.compilands.items[contribution->owner].name);
}
