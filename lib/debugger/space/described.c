#include "debugger/space/described.h"

#include <strings.h>

#include "elf/image.h"

// How far a module is taken to reach if its file is missing.
#define UNKNOWN_MODULE_SIZE (256 * MIB)

static struct described *described_of(struct target *target) {
    return CONTAINER_OF(target, struct described, target);
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    struct described *described = described_of(target);
    char *full = alloc_format("%s%s", scope == PATH_IN_TARGET ? described->sysroot : "", path);
    described->files->open_path(described->files, scope, full, files);
    free(full);
}

// Its image; NULL unless it is the listed build.
static struct image *image_if_listed(const struct described *described,
                                     const struct listed_module *listed, int fd) {
    struct image *image = image_open(fd, NULL);
    struct buffer id = {0};
    if (image)
        buffer_hex(&id, image->build_id);
    if (image && (image->arch != described->target.arch ||
                  (*listed->build_id && strcasecmp(buffer_string(&id), listed->build_id) != 0))) {
        image_free(image);
        image = NULL;
    }
    vec_free(&id);
    return image;
}

static void note_missing(struct described *described, const char *path, bool is_other_build) {
    char *note = alloc_format("%s: %s", path,
                              is_other_build ? "ignored the file, which is not the listed build"
                                             : "the file is missing or may not be read");
    bool is_new = true;
    vec_each (known, &described->notes)
        is_new &= strcmp(*known, note) != 0;
    if (is_new && described->notes.count < 64)
        vec_push(&described->notes, arena_text(&described->arena, note));
    free(note);
}

// At its path, or else by its name in a debug directory. The caller frees the image.
static int open_listed(struct described *described, const struct listed_module *listed,
                       struct image **image) {
    struct passed_fds files = {0};
    open_path(&described->target, PATH_IN_TARGET, listed->path, &files);
    if (*listed->build_id)
        open_path(&described->target, PATH_IN_DEBUG_DIR, path_base(listed->path), &files);
    int found = -1;
    *image = NULL;
    for (size_t i = 0; i < files.count; i++)
        if (!*image && (*image = image_if_listed(described, listed, files.fds[i])))
            found = files.fds[i];
        else
            close_fd(&files.fds[i]);
    if (found < 0)
        note_missing(described, listed->path, files.count);
    return found;
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    struct described *described = described_of(target);
    struct image *image;
    int fd = open_listed(described, &described->modules.items[mapping->inode - 1], &image);
    image_free(image);
    return fd;
}

// A later mapping cuts short the one before it.
static void add_mapping(struct mappings *mappings, struct mapping mapping) {
    while (mappings->all.count && vec_last(&mappings->all)->start >= mapping.start)
        mappings->all.count--;
    struct mapping *last = mappings->all.count ? vec_last(&mappings->all) : NULL;
    if (last)
        last->end = MIN(last->end, mapping.start);
    // Stacks lie somewhere between the modules.
    uint64_t gap = last ? last->end : 0;
    if (gap < mapping.start)
        vec_push(&mappings->all, {gap, mapping.start, .access = MAPPING_READ | MAPPING_WRITE});
    if (mapping.start < mapping.end)
        vec_push(&mappings->all, mapping);
}

static void add_segments(struct mappings *mappings, struct mapping mapping,
                         const struct image *image) {
    const struct segment *first = image_segment(image, PT_LOAD);
    uint64_t bias = first ? mapping.start - (first->address - first->offset) : 0;
    vec_each (segment, &image->segments) {
        if (segment->type != PT_LOAD)
            continue;
        mapping.start = bias + segment->address;
        mapping.end = mapping.start + segment->memory_size;
        mapping.offset = segment->offset;
        mapping.access = MAPPING_READ | (segment->flags & PF_X ? MAPPING_EXECUTE : 0);
        add_mapping(mappings, mapping);
    }
}

static void add_module(struct described *described, const struct listed_module *listed,
                       struct mappings *mappings) {
    bool is_file = *listed->path && *listed->path != '[';
    struct mapping mapping = {
        listed->start,
        listed->end ?: listed->start + (is_file ? UNKNOWN_MODULE_SIZE : 16 * KIB),
        listed->offset,
        .inode = is_file ? (uint64_t)(listed - described->modules.items) + 1 : 0,
        .access = MAPPING_READ | MAPPING_EXECUTE,
        .path = (uint32_t)mappings->paths.count};
    for (size_t i = 0, length = strlen(listed->path); i <= length; i++)
        vec_push(&mappings->paths, listed->path[i]);
    struct image *image = NULL;
    int fd = is_file && !listed->end ? open_listed(described, listed, &image) : -1;
    if (image)
        add_segments(mappings, mapping, image);
    else
        add_mapping(mappings, mapping);
    image_free(image);
    close_fd(&fd);
}

static bool survey(struct target *target, struct survey *survey, struct error *error) {
    (void)error;
    struct described *described = described_of(target);
    vec_push(&survey->mappings.paths, 0);
    vec_each (listed, &described->modules)
        add_module(described, listed, &survey->mappings);
    add_mapping(&survey->mappings, (struct mapping){UINT64_MAX, UINT64_MAX});
    return survey->has_mappings = true;
}

static void read_memory(struct target *target, struct memory_read *reads, size_t count) {
    struct memory *memory = described_of(target)->memory;
    for (struct memory_read *read = reads; read < reads + count; read++)
        if (!memory || !memory_read(memory, read->address, read->out, read->size))
            read->size = 0;
}

static int by_start(const void *left, const void *right) {
    const struct listed_module *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

bool described_init(struct described *described, const struct description *description,
                    struct target *files, struct error *error) {
    const struct arch *arch = arch_named(description->arch ?: "");
    if (!arch)
        return fail_as(error, ERROR_UNSUPPORTED, "\"%s\" is not a supported architecture",
                       description->arch ?: "");
    if (description->count > LISTED_MODULES_MAX)
        return fail_as(error, ERROR_LIMIT, "too many modules: the most is %d", LISTED_MODULES_MAX);
    struct arena *arena = &described->arena;
    described->target = (struct target){.arch = arch,
                                        .deadline = NO_DEADLINE,
                                        .survey = survey,
                                        .read = read_memory,
                                        .open_mapping = open_mapping,
                                        .open_path = open_path};
    described->files = files;
    described->sysroot = arena_text(arena, description->sysroot ?: "");
    for (size_t i = 0; i < description->count; i++) {
        struct listed_module listed = description->modules[i];
        listed.path = arena_text(arena, listed.path ?: "");
        listed.build_id = arena_text(arena, listed.build_id ?: "");
        if (listed.end && listed.end <= listed.start)
            return fail_as(error, ERROR_BAD_REQUEST, "module %zu ends before it starts", i);
        vec_push(&described->modules, listed);
    }
    vec_sort(&described->modules, by_start);
    return true;
}

void described_free(struct described *described) {
    vec_free(&described->modules);
    vec_free(&described->notes);
    arena_free(&described->arena);
}
