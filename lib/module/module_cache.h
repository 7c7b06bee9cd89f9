// Modules by the identity of their files, so that each is parsed once for all processes.
// A zeroed cache is empty.
#pragma once

#include "base/intern.h"
#include "module/module.h"

struct module_cache {
    struct intern_table keys;
    VEC(struct module *) modules; // by key; NULL for a file that is not a usable ELF or PE file
};

// The module in the file `fd`, which stays the caller's; NULL if it is not one. The cache owns it.
// `search_key` stands for the places where its debug files would be looked for.
struct module *module_cache_get(struct module_cache *cache, int fd, uint64_t search_key);

size_t module_cache_size(const struct module_cache *cache);
// Leaves the cache empty and usable.
void module_cache_free(struct module_cache *cache);
