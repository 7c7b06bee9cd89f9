#include "client/files/opened_file.h"

#include <fcntl.h>

#include "client/common/cli.h"
#include "pdb/pdb.h"
#include "pe/file.h"
#include "symbolize/go.h"
#include "symbolize/pdb.h"
#include "symbolize/symbolize.h"

static bool open_elf(struct opened_file *file, int fd, struct error *error) {
    struct image *image = image_open(fd, error);
    if (image && !image_segment(image, PT_LOAD)) {
        error_set(error, ERROR_UNSUPPORTED,
                  image->type == ET_REL ? "an object file has no addresses until it is linked"
                                        : "the file is truncated or damaged: it has no segments");
        image_free(image);
        return false;
    }
    file->module = image ? module_new(image, 0) : NULL;
    return image;
}

static bool open_by_kind(struct opened_file *file, int fd, struct error *error) {
    file->contents = map_file(fd);
    if (go_is_object_file(file->contents)) {
        file->kind = FILE_GO_OBJECTS;
        return (file->go_objects = go_objects_open(file->contents, error));
    }
    if (is_pdb_file(file->contents)) {
        file->kind = FILE_PDB;
        return (file->pdb = pdb_open(file->contents, error));
    }
    if (is_pe_file(file->contents)) {
        file->kind = FILE_PE;
        return (file->module = module_open_pe(fd, error));
    }
    if (!bytes_start_with(file->contents, ELFMAG))
        return fail(error, "not an ELF, PE, PDB or Go object file");
    file->kind = FILE_ELF;
    return open_elf(file, fd, error);
}

bool opened_file_open(struct opened_file *file, const char *path, struct text_list debug_dirs) {
    *file = (struct opened_file){0};
    struct error error;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO must not hang us
    bool ok = fd < 0 ? fail(&error, "%m") : open_by_kind(file, fd, &error);
    close_fd(&fd);
    if (!ok) {
        complain("%s: %s", path, error.message);
        opened_file_close(file);
        return false;
    }
    local_files_init(&file->files, debug_dirs);
    file->origin = (struct module_origin){&file->files.target,
                                          realpath(path, NULL) ?: alloc_format("%s", path)};
    return true;
}

struct source_frames opened_file_symbolize(struct opened_file *file, uint64_t address,
                                           bool with_source) {
    file->frames.count = 0;
    arena_free(&file->arena);
    if (file->module)
        symbolize_once(file->module, &file->origin, address, with_source, &file->frames);
    else if (file->pdb)
        pdb_symbolize(file->pdb, address, with_source, &file->arena, &file->frames);
    else
        go_symbolize(go_objects_code(file->go_objects), address, with_source, &file->arena,
                     &file->frames);
    return (struct source_frames){file->frames.items, file->frames.count};
}

static void tell(const struct opened_file *file, const char *note) {
    if (note)
        complain("note: %s: %s", path_base(file->origin.path), note);
}

void opened_file_close(struct opened_file *file) {
    if (file->module) {
        tell(file, file->module->note);
        tell(file, file->module->go_problem);
    }
    if (file->pdb)
        tell(file, file->pdb->problem);
    module_free(file->module);
    go_objects_free(file->go_objects);
    pdb_free(file->pdb);
    unmap_file(file->contents);
    vec_free(&file->frames);
    arena_free(&file->arena);
    free((char *)file->origin.path);
}
