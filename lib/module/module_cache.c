#include "module/module_cache.h"

#include <sys/stat.h>

// A module also holds its files open, so that deleted ones keep their disk space. This makes many
// small modules count towards a memory limit.
#define MODULE_OVERHEAD (64 * KIB)

struct module *module_cache_get(struct module_cache *cache, int fd, uint64_t search_key) {
    struct stat file;
    if (fstat(fd, &file))
        return NULL;
    uint64_t key[] = {file.st_dev,
                      file.st_ino,
                      (uint64_t)file.st_size,
                      (uint64_t)file.st_ctim.tv_sec,
                      (uint64_t)file.st_ctim.tv_nsec,
                      search_key};
    uint32_t index = intern(&cache->keys, key, sizeof key);
    if (index == cache->modules.count) {
        struct image *image = image_open(fd, NULL);
        vec_push(&cache->modules, image ? module_new(image, 0) : module_open_pe(fd, NULL));
    }
    return cache->modules.items[index];
}

size_t module_cache_size(const struct module_cache *cache) {
    size_t size = cache->keys.storage.total;
    vec_each (module, &cache->modules)
        size += *module ? MODULE_OVERHEAD + module_size(*module) : 0;
    return size;
}

void module_cache_free(struct module_cache *cache) {
    vec_each (module, &cache->modules)
        module_free(*module);
    vec_free(&cache->modules);
    intern_free(&cache->keys);
}
