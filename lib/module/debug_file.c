#include "module/debug_file.h"

#include <libdeflate.h>

#include "dwarf/debuginfo.h"
#include "elf/compression.h"
#include "module/search.h"

struct elf_search {
    struct search search;
    struct bytes build_id; // what the file must have; if empty, its checksum decides
    uint32_t checksum;
    struct image *found;
};

// DWARF 5's form of dwz's link. Both files have the section, with a checksum for a build id.
static const char *supplement_link(const struct image *image, struct bytes *checksum) {
    const struct section *link = image_section(image, ".debug_sup");
    if (!link || section_is_compressed(link))
        return NULL;
    struct cursor cursor = cursor_at(link->data, 3); // after the version, and which file this is
    const char *name = cursor_string(&cursor);
    *checksum = cursor_bytes(&cursor, cursor_uleb(&cursor));
    return name;
}

static struct bytes identity_of(const struct image *file) {
    struct bytes identity = file->build_id;
    if (!identity.size)
        supplement_link(file, &identity);
    return identity;
}

static bool accept_elf(struct search *search, int fd, struct error *why_not) {
    struct elf_search *wanted = CONTAINER_OF(search, struct elf_search, search);
    struct image *file = image_open(fd, why_not);
    if (!file)
        return false;
    if (wanted->build_id.size && !bytes_equal(identity_of(file), wanted->build_id))
        error_set(why_not, ERROR_OTHER, "its build id differs");
    else if (!wanted->build_id.size &&
             libdeflate_crc32(0, file->file.data, file->file.size) != wanted->checksum)
        error_set(why_not, ERROR_OTHER, "its checksum differs");
    else
        wanted->found = file;
    if (!wanted->found)
        image_free(file);
    return wanted->found;
}

static void search_build_id(struct elf_search *wanted) {
    if (wanted->build_id.size < 2)
        return;
    struct buffer hex = {0};
    buffer_hex(&hex, wanted->build_id);
    const char *digits = buffer_string(&hex);
    search_path(&wanted->search, PATH_IN_DEBUG_DIR, ".build-id/%.2s/%s.debug", digits, digits + 2);
    vec_free(&hex);
}

// The base name of the debug file, or NULL.
static const char *debug_link(const struct image *image, uint32_t *checksum) {
    const struct section *link = image_section(image, ".gnu_debuglink");
    struct cursor cursor = cursor_at(link ? link->data : (struct bytes){0}, 0);
    const char *name = cursor_string(&cursor);
    cursor_bytes(&cursor, -cursor.offset % 4);
    *checksum = cursor_u32(&cursor);
    return cursor.failed ? NULL : path_base(name);
}

struct image *find_debug_file(const struct image *image, const struct module_origin *origin,
                              struct error *problem) {
    struct elf_search wanted = {{origin, accept_elf, problem}, image->build_id};
    search_build_id(&wanted);
    const char *name = debug_link(image, &wanted.checksum);
    if (name)
        search_name(&wanted.search, name);
    return wanted.found;
}

const char *shared_debug_link(const struct image *image, struct bytes *build_id) {
    const struct section *link = image_section(image, ".gnu_debugaltlink");
    if (!link)
        return supplement_link(image, build_id);
    struct cursor cursor = cursor_at(link->data, 0);
    const char *name = cursor_string(&cursor);
    *build_id = cursor_rest(&cursor);
    return name;
}

bool find_shared_debug_file(const struct image *image, const struct module_origin *origin,
                            struct image **shared, struct error *problem) {
    struct elf_search wanted = {{origin, accept_elf, problem}};
    const char *name = shared_debug_link(image, &wanted.build_id);
    if (!name)
        return true;
    search_build_id(&wanted);
    // Distributions keep it in .dwz, and name it from wherever the debug file is.
    if (strstr(name, ".dwz/"))
        search_path(&wanted.search, PATH_IN_DEBUG_DIR, "%s", strstr(name, ".dwz/"));
    if (*name == '/')
        search_path(&wanted.search, PATH_IN_TARGET, "%s", name);
    search_name(&wanted.search, *name == '/' ? path_base(name) : name);
    *shared = wanted.found;
    if (!wanted.found && !*problem->message)
        error_set(problem, ERROR_OTHER,
                  "its DWARF needs %s, which is missing, so there are no lines", name);
    return wanted.found;
}

struct split_search {
    struct search search;
    struct debuginfo *info;
    uint64_t address;
};

static bool accept_split(struct search *search, int fd, struct error *why_not) {
    struct split_search *wanted = CONTAINER_OF(search, struct split_search, search);
    struct image *file = image_open(fd, why_not);
    if (!file || debuginfo_offer_split(wanted->info, wanted->address, file))
        return file;
    image_free(file);
    return fail(why_not, "it is from another build");
}

static void search_package(struct search *search, const char *program) {
    char *name = alloc_format("%s.dwp", program);
    search_name(search, name);
    free(name);
}

bool find_split_unit(struct module *module, const struct module_origin *origin, uint64_t address,
                     struct error *problem) {
    struct split_name unit;
    if (!debuginfo_wants_split(module->debuginfo, address, &unit))
        return true;
    *problem = (struct error){0};
    struct split_search wanted = {{origin, accept_split, problem}, module->debuginfo, address};
    struct search *search = &wanted.search;
    search_package(search, path_base(origin->path));
    uint32_t checksum;
    const char *link = debug_link(module->image, &checksum);
    if (link)
        search_package(search, link);
    if (*unit.name == '/')
        search_path(search, PATH_IN_TARGET, "%s", unit.name);
    else if (unit.directory && *unit.directory == '/')
        search_path(search, PATH_IN_TARGET, "%s/%s", unit.directory, unit.name);
    // The build tree may have moved since.
    if (*unit.name != '/' && strchr(unit.name, '/'))
        search_name(search, unit.name);
    search_name(search, path_base(unit.name));
    if (!search->is_found && !*problem->message)
        error_set(problem, ERROR_OTHER,
                  "its DWARF needs %s or %s.dwp, which are missing, so inlined frames are too",
                  unit.name, path_base(origin->path));
    return search->is_found;
}
