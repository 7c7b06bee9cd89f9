#include "module/pdb_file.h"

#include "dwarf/debuginfo.h"
#include "module/search.h"
#include "pdb/pdb.h"
#include "pe/file.h"

struct pdb_search {
    struct search search;
    struct module *module;
    char guid[PDB_GUID_TEXT_SIZE];
    uint32_t age;
};

static bool belongs(const struct pdb_search *wanted, const struct pdb *pdb, struct error *why_not) {
    char guid[PDB_GUID_TEXT_SIZE];
    pdb_guid_text(pdb->index.guid, guid);
    return (strcmp(guid, wanted->guid) == 0 && pdb->index.age == wanted->age) ||
           fail(why_not,
                "it is from another build: it has GUID %s and age %u, and the program wants %s and "
                "%u",
                guid, pdb->index.age, wanted->guid, wanted->age);
}

static bool accept_pdb(struct search *search, int fd, struct error *why_not) {
    struct pdb_search *wanted = CONTAINER_OF(search, struct pdb_search, search);
    struct bytes file = map_file(fd);
    struct pdb *pdb = pdb_open(file, why_not);
    if (pdb && belongs(wanted, pdb, why_not)) {
        wanted->module->pdb = pdb;
        wanted->module->pdb_file = file;
        return true;
    }
    pdb_free(pdb);
    unmap_file(file);
    return false;
}

// A symbol store has NAME/KEY/NAME, where the key is the GUID and the age.
static void search_stores(struct pdb_search *wanted, const char *name) {
    search_path(&wanted->search, PATH_IN_DEBUG_DIR, "%s/%s%X/%s", name, wanted->guid, wanted->age,
                name);
}

void find_pdb(struct module *module, const struct module_origin *origin, struct error *problem) {
    const char *path = module->pe->pdb_path;
    if (!path)
        return;
    struct cursor identity = cursor_at(module->image->build_id, 0);
    struct pdb_search wanted = {{origin, accept_pdb, problem}, module};
    pdb_guid_text(cursor_bytes(&identity, PDB_GUID_SIZE).data, wanted.guid);
    wanted.age = cursor_u32(&identity);
    const char *name = path_base(strrchr(path, '\\') ? strrchr(path, '\\') + 1 : path);
    search_name(&wanted.search, name);
    search_stores(&wanted, name);
    if (*path == '/') // it was linked on Linux
        search_path(&wanted.search, PATH_IN_TARGET, "%s", path);
    if (!module->pdb && !*problem->message && !image_has_debuginfo(module->image))
        error_set(problem, ERROR_OTHER, "%s is neither beside it nor in a --debug-dir", name);
}
