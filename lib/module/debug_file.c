#include "module/debug_file.h"

#include <libdeflate.h>

struct search {
    const struct module_origin *origin;
    struct bytes build_id; // what the file must have; if empty, its checksum decides
    uint32_t checksum;
    struct image *found;
    struct error *problem;
};

static bool matches(const struct search *search, const struct image *candidate) {
    if (search->build_id.size)
        return bytes_equal(candidate->build_id, search->build_id);
    return libdeflate_crc32(0, candidate->file.data, candidate->file.size) == search->checksum;
}

static void consider(struct search *search, int fd, const char *path) {
    struct error error;
    struct image *candidate = image_open(fd, &error);
    if (candidate && matches(search, candidate)) {
        search->found = candidate;
        *search->problem = (struct error){0};
        return;
    }
    const char *differs = search->build_id.size ? "its build id differs" : "its checksum differs";
    error_set(search->problem, ERROR_OTHER, "ignored the debug file %s: %s", path,
              candidate ? differs : error.message);
    image_free(candidate);
}

// Takes over `path`.
static void try_path(struct search *search, enum path_scope scope, char *path) {
    struct passed_fds files = {0};
    struct target *target = search->origin->target;
    if (!search->found)
        target->open_path(target, scope, path, &files);
    for (size_t i = 0; i < files.count; i++) {
        if (!search->found)
            consider(search, files.fds[i], path);
        close_fd(&files.fds[i]);
    }
    free(path);
}

static void try_build_id(struct search *search) {
    if (search->build_id.size < 2)
        return;
    struct buffer hex = {0};
    buffer_hex(&hex, search->build_id);
    const char *digits = buffer_string(&hex);
    try_path(search, PATH_IN_DEBUG_DIR,
             alloc_format(".build-id/%.2s/%s.debug", digits, digits + 2));
    vec_free(&hex);
}

static void try_name(struct search *search, const char *name) {
    const char *path = search->origin->path;
    int length = (int)(path_base(path) - path); // of the directory, with its slash
    if (*path == '/') {
        // A debug file may have the same name as the module, elsewhere.
        if (strcmp(name, path + length) != 0)
            try_path(search, PATH_IN_TARGET, alloc_format("%.*s%s", length, path, name));
        try_path(search, PATH_IN_TARGET, alloc_format("%.*s.debug/%s", length, path, name));
        try_path(search, PATH_IN_DEBUG_DIR, alloc_format("%.*s%s", length - 1, path + 1, name));
    }
    try_path(search, PATH_IN_DEBUG_DIR, alloc_format("%s", name));
}

struct image *find_debug_file(const struct image *image, const struct module_origin *origin,
                              struct error *problem) {
    struct search search = {origin, image->build_id, .problem = problem};
    try_build_id(&search);
    const struct section *link = image_section(image, ".gnu_debuglink");
    if (link) {
        struct cursor cursor = cursor_at(link->data, 0);
        const char *name = cursor_string(&cursor);
        cursor_bytes(&cursor, -cursor.offset % 4);
        search.checksum = cursor_u32(&cursor);
        if (!cursor.failed)
            try_name(&search, path_base(name));
    }
    return search.found;
}

bool find_shared_debug_file(const struct image *image, const struct module_origin *origin,
                            struct image **shared, struct error *problem) {
    const struct section *link = image_section(image, ".gnu_debugaltlink");
    if (!link)
        return true;
    struct cursor cursor = cursor_at(link->data, 0);
    const char *name = cursor_string(&cursor);
    struct search search = {origin, cursor_rest(&cursor), .problem = problem};
    try_build_id(&search);
    // Distributions keep it in .dwz, and name it from wherever the debug file is.
    if (strstr(name, ".dwz/"))
        try_path(&search, PATH_IN_DEBUG_DIR, alloc_format("%s", strstr(name, ".dwz/")));
    if (*name == '/')
        try_path(&search, PATH_IN_TARGET, alloc_format("%s", name));
    try_name(&search, *name == '/' ? path_base(name) : name);
    *shared = search.found;
    if (!search.found && !*problem->message)
        error_set(problem, ERROR_OTHER,
                  "its DWARF needs %s, which is missing, so there are no lines", name);
    return search.found;
}
