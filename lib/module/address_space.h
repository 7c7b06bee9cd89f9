// Which module is where in one process.
#pragma once

#include "module/module_cache.h"

struct loaded_module {
    struct module *module; // NULL if its file is unreadable or not ELF
    struct module_origin origin;
    uint64_t start;   // of its first mapping
    uint64_t bias;    // an address in the process, less the same one in the file
    bool owns_module; // it was read from memory, and is in no cache
};

struct address_space {
    struct target *target;
    struct module_cache *cache;
    uint64_t search_key; // see module_cache_get
    struct mappings mappings;
    VEC(struct loaded_module *) loaded;
    struct map by_mapping; // a mapping's start to its loaded_module
    struct arena arena;
};

bool address_space_has_same_code(const struct address_space *space, const struct mappings *newer);
// Takes over newer mappings. False if code was mapped or unmapped, and all that was known about
// the modules' places has been dropped.
bool address_space_update(struct address_space *space, struct mappings *mappings);
void address_space_free(struct address_space *space);

bool address_space_is_code(const struct address_space *space, uint64_t address);
// The module whose code is at `address`, loaded on first use; NULL for generated code or none.
struct loaded_module *address_space_module(struct address_space *space, uint64_t address);
