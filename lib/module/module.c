#include "module/module.h"

#include "code/analysis.h"
#include "dwarf/debuginfo.h"
#include "elf/compression.h"
#include "go/binary.h"
#include "model/snapshot.h"
#include "module/debug_file.h"
#include "module/pdb_file.h"
#include "pdb/pdb.h"
#include "pe/symbols.h"

#define SEARCH_AGAIN_AFTER (2 * SECOND)

struct module *module_new(struct image *image, uint64_t memory_bias) {
    struct module *module = NEW(struct module);
    module->image = image;
    module->memory_bias = memory_bias;
    module->eh_frame = cfi_table_from_eh_frame(image);
    struct error problem;
    if (go_is_in(image) && !(module->go = go_binary_open(image, &problem)))
        module->go_problem = arena_text(&module->arena, problem.message);
    return module;
}

struct module *module_open_pe(int fd, struct error *error) {
    struct bytes file = map_file(fd);
    struct pe_file *pe = pe_open(file, true, error);
    if (!pe)
        return NULL;
    struct module *module = NEW(struct module);
    module->pe = pe;
    module->image = pe->image;
    return module;
}

void module_free(struct module *module) {
    if (!module)
        return;
    code_analysis_free(module->code);
    debuginfo_free(module->debuginfo);
    go_binary_free(module->go);
    symbol_table_free(module->symbols);
    symbol_table_free(module->embedded_symbols);
    cfi_table_free(module->eh_frame);
    cfi_table_free(module->debug_frame);
    pdb_free(module->pdb);
    unmap_file(module->pdb_file);
    pe_symbols_free(module->pe_symbols);
    pe_free(module->pe);
    image_free(module->debug_file);
    image_free(module->shared_debug_file);
    image_free(module->embedded_debug_file);
    image_free(module->image);
    map_free(&module->names[0]);
    map_free(&module->names[1]);
    map_free(&module->variables);
    map_free(&module->readable_names);
    arena_free(&module->arena);
    free(module);
}

// The note is kept unless it has changed, since a search may be repeated without end.
static void keep_note(struct module *module, const struct error *problem) {
    if (!*problem->message)
        module->note = NULL;
    else if (!module->note || strcmp(module->note, problem->message) != 0)
        module->note = arena_text(&module->arena, problem->message);
}

static void search(struct module *module, const struct module_origin *origin) {
    struct error problem = {0};
    module->searched_at = clock_now();
    if (module->pe)
        find_pdb(module, origin, &problem);
    else
        module->debug_file = find_debug_file(module->image, origin, &problem);
    keep_note(module, &problem);
}

// The image with the most debug information.
static const struct image *richest_image(struct module *module,
                                         const struct module_origin *origin) {
    if (!module->searched_at && !image_has_debuginfo(module->image))
        search(module, origin);
    return module->debug_file ?: module->image;
}

static bool find_shared(struct module *module, const struct module_origin *origin) {
    struct error problem = {0};
    module->lacks_shared_file = !module->shared_debug_file &&
                                !find_shared_debug_file(module->debug_file ?: module->image, origin,
                                                        &module->shared_debug_file, &problem);
    if (module->lacks_shared_file)
        module->searched_at = clock_now();
    if (!module->pe) // whose note is about its PDB
        keep_note(module, &problem);
    return !module->lacks_shared_file;
}

static bool find_what_was_missing(struct module *module, const struct module_origin *origin) {
    if (module->lacks_shared_file)
        return find_shared(module, origin);
    if (module->debug_file || module->pdb || image_has_debuginfo(module->image))
        return false;
    search(module, origin);
    return module->debug_file || module->pdb;
}

void module_search_again(struct module *module, const struct module_origin *origin) {
    if (!find_what_was_missing(module, origin))
        return;
    module->has_tried_symbols = module->has_tried_debuginfo = false;
    module->has_tried_debug_frame = module->debug_frame;
    map_free(&module->names[0]);
    map_free(&module->names[1]);
}

void module_refresh(struct module *module, const struct module_origin *origin) {
    if (module->searched_at && clock_now() - module->searched_at >= SEARCH_AGAIN_AFTER)
        module_search_again(module, origin);
}

bool module_find_fde(struct module *module, const struct module_origin *origin, uint64_t address,
                     struct fde *fde) {
    if (cfi_table_find(module->eh_frame, address, fde))
        return true;
    if (!module->has_tried_debug_frame)
        module->debug_frame = cfi_table_from_debug_frame(module->image)
                                  ?: cfi_table_from_debug_frame(richest_image(module, origin));
    module->has_tried_debug_frame = true;
    return cfi_table_find(module->debug_frame, address, fde);
}

static void load_symbols(struct module *module, const struct module_origin *origin) {
    module->has_tried_symbols = true;
    const struct image *image = module->image;
    if (!image_section(image, ".symtab") && image_section(richest_image(module, origin), ".symtab"))
        image = module->debug_file;
    code_analysis_free(module->code); // it points to the symbols
    module->code = NULL;
    map_free(&module->variables);
    symbol_table_free(module->symbols);
    module->symbols = symbol_table_new(image, module->memory_bias);
    // MiniDebugInfo holds just the symbols that .dynsym lacks.
    if (!image_section(image, ".symtab") && !module->embedded_debug_file &&
        (module->embedded_debug_file = image_embedded_debug_file(image)))
        module->embedded_symbols = symbol_table_new(module->embedded_debug_file, 0);
}

bool module_find_symbol(struct module *module, const struct module_origin *origin, uint64_t address,
                        struct symbol *symbol) {
    if (!module->has_tried_symbols)
        load_symbols(module, origin);
    return symbol_table_find(module->symbols, address, symbol) ||
           symbol_table_find(module->embedded_symbols, address, symbol);
}

bool module_find_variable(struct module *module, const struct module_origin *origin,
                          uint64_t address, struct symbol *symbol) {
    if (!module->has_tried_symbols)
        load_symbols(module, origin);
    struct symbol *known = map_get_pointer(&module->variables, address);
    if (!known) {
        known = ARENA_NEW(&module->arena, struct symbol, 1);
        symbol_table_find_variable(module->symbols, address, known);
        map_put_pointer(&module->variables, address, known);
    }
    *symbol = *known;
    return known->name;
}

struct code_analysis *module_code(struct module *module, const struct module_origin *origin) {
    if (!module->has_tried_symbols)
        load_symbols(module, origin);
    if (!module->code)
        module->code = code_analysis_new(module->image, module->eh_frame, module->symbols);
    return module->code;
}

struct debuginfo *module_debuginfo(struct module *module, const struct module_origin *origin) {
    if (module->has_tried_debuginfo)
        return module->debuginfo;
    module->has_tried_debuginfo = true;
    const struct image *image = richest_image(module, origin);
    if (image_has_debuginfo(image) && find_shared(module, origin) &&
        !(module->debuginfo = debuginfo_open(image, module->shared_debug_file)))
        module->note = "its DWARF is damaged, so there are no lines";
    return module->debuginfo;
}

struct pdb *module_pdb(struct module *module, const struct module_origin *origin) {
    if (!module->searched_at)
        search(module, origin);
    return module->pdb;
}

const struct pe_symbols *module_pe_symbols(struct module *module) {
    if (!module->pe_symbols)
        module->pe_symbols = pe_symbols_new(module->pe);
    return module->pe_symbols;
}

void module_source_frames(struct module *module, const struct module_origin *origin,
                          uint64_t address, struct source_frame_list *frames) {
    if (!module_debuginfo(module, origin))
        return;
    address += module->pe ? module->pe->preferred_base : 0;
    struct error problem;
    if (!find_split_unit(module, origin, address, &problem))
        keep_note(module, &problem);
    debuginfo_frames(module->debuginfo, address, frames);
}

// The C library's start-up code brings a few entries with it, so a table alone says little.
static bool has_unwind_info(struct module *module, const struct module_origin *origin) {
    enum { PROBES = 64 };
    const struct section *text = image_section(module->image, ".text");
    if (!text)
        return module->eh_frame;
    struct fde fde;
    size_t covered = 0;
    for (size_t i = 0; i < PROBES; i++)
        covered += module_find_fde(module, origin, text->address + text->size * i / PROBES, &fde);
    // Nothing covers the rest of that start-up code, which is much of a tiny file.
    return covered >= (text->size < KIB ? 1 : PROBES / 4);
}

uint32_t module_contents(struct module *module, const struct module_origin *origin) {
    const struct image *richest = richest_image(module, origin);
    bool has_symbols = image_section(module->image, ".symtab") ||
                       image_section(richest, ".symtab") ||
                       image_section(module->image, ".gnu_debugdata");
    return MODULE_IS_READABLE |
           (module->go || module->pe || has_unwind_info(module, origin) ? MODULE_HAS_UNWIND_INFO
                                                                        : 0) |
           (module->go || module->pdb || has_symbols ? MODULE_HAS_SYMBOLS : 0) |
           (module->go || module->pdb || image_has_debuginfo(richest) ? MODULE_HAS_LINES : 0);
}

size_t module_size(const struct module *module) {
    size_t slots =
        module->names[0].capacity + module->names[1].capacity + module->readable_names.capacity;
    return module->arena.total + slots * sizeof(struct map_slot) +
           debuginfo_size(module->debuginfo) + pdb_size(module->pdb) +
           code_analysis_size(module->code) + symbol_table_count(module->symbols) * 5 +
           (module->image->is_mapped ? 0 : module->image->file.size) +
           (module->embedded_debug_file ? module->embedded_debug_file->file.size : 0);
}
