#include "client/opened_file.h"

#include <fcntl.h>

#include "client/cli.h"

static struct image *open_image(const char *path, struct error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a FIFO must not hang us
    if (fd < 0) {
        error_set(error, ERROR_OTHER, "%m");
        return NULL;
    }
    struct image *image = image_open(fd, error);
    close_fd(&fd);
    if (image && !image_segment(image, PT_LOAD)) {
        error_set(error, ERROR_UNSUPPORTED,
                  image->type == ET_REL ? "an object file has no addresses until it is linked"
                                        : "the file is truncated or damaged: it has no segments");
        image_free(image);
        return NULL;
    }
    return image;
}

bool opened_file_open(struct opened_file *file, const char *path, struct text_list debug_dirs) {
    struct error error;
    struct image *image = open_image(path, &error);
    if (!image) {
        complain("%s: %s", path, error.message);
        return false;
    }
    local_files_init(&file->files, debug_dirs);
    file->module = module_new(image, 0);
    file->origin = (struct module_origin){&file->files.target,
                                          realpath(path, NULL) ?: alloc_format("%s", path)};
    return true;
}

void opened_file_close(struct opened_file *file) {
    if (file->module->note)
        complain("note: %s: %s", path_base(file->origin.path), file->module->note);
    module_free(file->module);
    free((char *)file->origin.path);
}
