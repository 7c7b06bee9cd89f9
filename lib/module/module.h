// An executable or a library, with its tables. Each is loaded when it is first needed.
// A module has no address of its own, so processes that map the same file share one.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "cfi/table.h"
#include "elf/symbols.h"
#include "target/target.h"

struct module {
    struct image *image;
    uint64_t memory_bias; // for an image read back from memory; see symbol_table_new

    struct image *debug_file, *shared_debug_file, *embedded_debug_file;
    int64_t searched_at; // for the debug file; 0 if never
    bool lacks_shared_file;
    const char *note; // a problem with the debug info that the user should hear of, or NULL

    struct cfi_table *eh_frame, *debug_frame;
    struct symbol_table *symbols, *embedded_symbols;
    struct debuginfo *debuginfo;
    struct code_analysis *code;
    struct go_binary *go;   // NULL if it has no Go in it...
    const char *go_problem; // ...or this says why its tables cannot be used
    bool has_tried_debug_frame, has_tried_symbols, has_tried_debuginfo;

    // Only for a PE file, whose `image` stands in for an ELF file's.
    struct pe_file *pe;
    struct pe_symbols *pe_symbols;
    struct pdb *pdb;
    struct bytes pdb_file;

    // Kept by the symbolizer: address to source_frames, without and with source.
    struct map names[2];
    struct map readable_names; // by the address of the stored name
    struct map variables;      // address to symbol, which has no name if there is none
    struct arena arena;
};

// Where a module came from, for finding the files that it names.
struct module_origin {
    struct target *target;
    const char *path;
};

// Takes over the image.
struct module *module_new(struct image *image, uint64_t memory_bias);
// `fd` stays the caller's. NULL on failure.
struct module *module_open_pe(int fd, struct error *error);
void module_free(struct module *module);

bool module_find_fde(struct module *module, const struct module_origin *origin, uint64_t address,
                     struct fde *fde);
bool module_find_symbol(struct module *module, const struct module_origin *origin, uint64_t address,
                        struct symbol *symbol);
bool module_find_variable(struct module *module, const struct module_origin *origin,
                          uint64_t address, struct symbol *symbol);
struct code_analysis *module_code(struct module *module, const struct module_origin *origin);
// NULL if there is none.
struct debuginfo *module_debuginfo(struct module *module, const struct module_origin *origin);
// These two are for a PE file. The PDB is NULL if there is none.
struct pdb *module_pdb(struct module *module, const struct module_origin *origin);
const struct pe_symbols *module_pe_symbols(struct module *module);
// Appends what the debug information says of `address`, as debuginfo_frames does.
void module_source_frames(struct module *module, const struct module_origin *origin,
                          uint64_t address, struct source_frame_list *frames);

// Looks again for a debug file that was missing, so that installing one takes effect. It drops the
// names if it finds one, so call it before any are handed out.
void module_search_again(struct module *module, const struct module_origin *origin);
// The same, unless it has looked a moment ago.
void module_refresh(struct module *module, const struct module_origin *origin);

// MODULE_* of model/snapshot.h: what it and its debug file hold.
uint32_t module_contents(struct module *module, const struct module_origin *origin);

// An estimate of the memory in use, apart from mapped files.
size_t module_size(const struct module *module);
