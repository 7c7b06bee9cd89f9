#include "module/address_space.h"

// An image that must be read back from memory may be at most this large.
#define MEMORY_IMAGE_MAX (1024 * MIB)

static bool is_file_code(const struct mapping *mapping) {
    return mapping->inode && mapping->access & MAPPING_EXECUTE;
}

static const struct mapping *next_file_code(const struct mappings *mappings, size_t *index) {
    while (*index < mappings->all.count)
        if (is_file_code(&mappings->all.items[(*index)++]))
            return &mappings->all.items[*index - 1];
    return NULL;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b) {
    return a->inode == b->inode && a->device == b->device && (a->inode || a == b);
}

static bool has_same_code(const struct mappings *old, const struct mappings *new) {
    for (size_t i = 0, j = 0;;) {
        const struct mapping *a = next_file_code(old, &i), *b = next_file_code(new, &j);
        if (!a || !b)
            return a == b;
        if (a->start != b->start || a->end != b->end || a->offset != b->offset ||
            !is_same_file(a, b) || strcmp(mapping_path(old, a), mapping_path(new, b)) != 0)
            return false;
    }
}

static void forget_modules(struct address_space *space) {
    vec_each (loaded, &space->loaded)
        if ((*loaded)->owns_module)
            module_free((*loaded)->module);
    vec_free(&space->loaded);
    map_free(&space->by_mapping);
    arena_free(&space->arena);
}

bool address_space_has_same_code(const struct address_space *space, const struct mappings *newer) {
    return has_same_code(&space->mappings, newer);
}

bool address_space_update(struct address_space *space, struct mappings *mappings) {
    bool is_same = has_same_code(&space->mappings, mappings);
    if (!is_same)
        forget_modules(space);
    mappings_free(&space->mappings);
    space->mappings = *mappings;
    *mappings = (struct mappings){0};
    return is_same;
}

void address_space_free(struct address_space *space) {
    forget_modules(space);
    mappings_free(&space->mappings);
}

bool address_space_is_code(const struct address_space *space, uint64_t address) {
    const struct mapping *mapping = mappings_find(&space->mappings, address);
    return mapping && mapping->access & MAPPING_EXECUTE;
}

// The mapping at which the loader put the start of the same file.
static const struct mapping *first_mapping(const struct mappings *mappings,
                                           const struct mapping *mapping) {
    const struct mapping *first = mapping;
    // The kernel leaves gaps between an executable's segments. Where the offsets fall, another
    // copy begins: V8 maps part of its own text again.
    for (const struct mapping *at = mapping;
         at > mappings->all.items && (at[-1].end == at->start || first->offset); at--)
        if (is_same_file(at - 1, mapping) && at[-1].offset <= first->offset)
            first = at - 1;
        else if (at[-1].inode || !first->offset)
            break;
    return first;
}

// Puts each mapped part back at its offset in the file. Section headers are never mapped, but
// .eh_frame and the dynamic symbols are.
static struct image *image_from_memory(struct address_space *space, const struct mapping *first) {
    VEC(struct memory_read) reads = {0};
    size_t size = 0;
    for (const struct mapping *at = first;
         at <= vec_last(&space->mappings.all) && is_same_file(at, first); at++) {
        uint64_t length = at->end - at->start;
        if (at->access & MAPPING_READ && at->offset <= MEMORY_IMAGE_MAX &&
            length <= MEMORY_IMAGE_MAX - at->offset) {
            vec_push(&reads, {at->start, (void *)at->offset, length});
            size = MAX(size, at->offset + length);
        }
    }
    char *data = alloc_zeroed(size, 1), magic[SELFMAG];
    vec_each (read, &reads)
        read->out = data + (uintptr_t)read->out;
    // Generated code is often mapped from a large file that is no ELF file.
    if (target_read(space->target, first->start, magic, SELFMAG) &&
        memcmp(magic, ELFMAG, SELFMAG) == 0)
        space->target->read(space->target, reads.items, reads.count);
    vec_free(&reads);
    return image_adopt(data, size, NULL);
}

// Segments can share a page of the file, so the mapping's permissions choose between them.
static bool find_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias) {
    const struct segment *best = NULL;
    vec_each (segment, &image->segments) {
        if (segment->type != PT_LOAD ||
            segment->offset >= mapping->offset + (mapping->end - mapping->start) ||
            segment->offset + segment->file_size <= mapping->offset)
            continue;
        if (!best || (mapping->access & MAPPING_EXECUTE && segment->flags & ~best->flags & PF_X))
            best = segment;
    }
    if (best)
        *bias = mapping->start - mapping->offset - (best->address - best->offset);
    return best;
}

// Wine maps a PE file's header at its base, and copies most sections into anonymous memory.
static void place_pe(const struct address_space *space, struct module *module,
                     const struct mapping *first, struct loaded_module *loaded) {
    if (first->offset || module->image->arch != space->target->arch)
        return;
    loaded->module = module;
    loaded->bias = first->start;
}

static void open_module(struct address_space *space, const struct mapping *mapping,
                        const struct mapping *first, struct loaded_module *loaded) {
    int fd = mapping->inode ? space->target->open_mapping(space->target, mapping) : -1;
    if (fd >= 0) {
        struct module *module = module_cache_get(space->cache, fd, space->search_key);
        close_fd(&fd);
        if (module && module->pe)
            place_pe(space, module, first, loaded);
        else if (module && module->image->arch == space->target->arch &&
                 find_bias(module->image, mapping, &loaded->bias))
            loaded->module = module;
        return;
    }
    struct image *image = image_from_memory(space, first);
    loaded->owns_module =
        image && image->arch == space->target->arch && find_bias(image, mapping, &loaded->bias);
    if (loaded->owns_module)
        loaded->module = module_new(image, loaded->bias);
    else
        image_free(image);
}

static struct loaded_module *load(struct address_space *space, const struct mapping *mapping) {
    const struct mapping *first = first_mapping(&space->mappings, mapping);
    struct loaded_module *loaded = map_get_pointer(&space->by_mapping, first->start);
    if (!loaded) {
        const char *path = mapping_path(&space->mappings, mapping);
        loaded = ARENA_NEW(&space->arena, struct loaded_module, 1);
        *loaded = (struct loaded_module){
            .origin = {space->target, arena_copy(&space->arena, path, undeleted_length(path))},
            .start = first->start,
            .bias = mapping->start - mapping->offset};
        open_module(space, mapping, first, loaded);
        vec_push(&space->loaded, loaded);
        map_put_pointer(&space->by_mapping, first->start, loaded);
    }
    return loaded;
}

static bool has_code_at(const struct loaded_module *loaded, uint64_t address) {
    const struct segment *segment =
        loaded->module ? image_segment_at(loaded->module->image, address - loaded->bias) : NULL;
    return segment && segment->flags & PF_X;
}

// Some programs move their text to anonymous or huge pages, leaving a hole in the file's mappings.
// The hole may be in a few pieces, and have gaps around it.
static struct loaded_module *owner_of_hole(struct address_space *space, const struct mapping *hole,
                                           uint64_t address) {
    enum { PIECES_MAX = 8 };
    const struct mapping *all = space->mappings.all.items;
    for (ptrdiff_t step = -1; step <= 1; step += 2)
        for (ptrdiff_t i = 1; i <= PIECES_MAX; i++) {
            size_t index = (size_t)(hole - all + i * step);
            if (index >= space->mappings.all.count)
                break;
            if (!all[index].inode || is_same_file(&all[index], hole))
                continue;
            struct loaded_module *loaded = load(space, &all[index]);
            if (has_code_at(loaded, address))
                return loaded;
            break;
        }
    return NULL;
}

struct loaded_module *address_space_module(struct address_space *space, uint64_t address) {
    const struct mapping *mapping = mappings_find(&space->mappings, address);
    if (!mapping || !(mapping->access & MAPPING_EXECUTE))
        return NULL;
    bool is_image =
        mapping->inode || strcmp(mapping_path(&space->mappings, mapping), "[vdso]") == 0;
    struct loaded_module *loaded = is_image ? load(space, mapping) : NULL;
    // Moved text may begin with the ELF header, and so pass for a file that has no sections.
    bool is_whole = loaded && loaded->module && loaded->module->image->sections.count;
    return is_whole ? loaded : owner_of_hole(space, mapping, address) ?: loaded;
}
