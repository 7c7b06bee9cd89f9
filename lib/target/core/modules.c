#include "target/core/modules.h"

#include "elf/image.h"

void core_modules_init(struct core *core) {
    core->modules = NEW_ARRAY(struct core_module, core->layout.file_count);
    vec_each (mapping, &core->layout.files.all) {
        struct core_module *module = &core->modules[mapping->inode - 1];
        if (!mapping->offset && !module->header)
            module->header = mapping->start;
    }
}

void core_modules_free(struct core *core) {
    for (size_t i = 0; core->modules && i < core->layout.file_count; i++)
        if (core->modules[i].was_tried)
            close_fd(&core->modules[i].fd);
    free(core->modules);
}

// NULL if the core does not hold it.
static struct image *dumped_header(struct core *core, const struct core_module *module) {
    struct file_span span = core_layout_locate(&core->layout, module->header);
    void *page = alloc_zeroed(1, MODULE_HEADER_SIZE);
    size_t size = core_file_read(core->file, span.offset, page, MIN(span.size, MODULE_HEADER_SIZE));
    return image_adopt(page, size, NULL);
}

// For a file with no GNU build id. Go keeps an id of its own in a note.
static bool has_same_segments(const struct image *dumped, const struct image *image) {
    for (size_t i = 0; i < dumped->segments.count; i++) {
        const struct segment *a = &dumped->segments.items[i];
        const struct segment *b = i < image->segments.count ? &image->segments.items[i] : NULL;
        struct bytes note = bytes_slice(dumped->file, a->offset, a->file_size);
        if ((a->type == PT_LOAD || a->type == PT_NOTE) &&
            (!b || a->address != b->address || a->memory_size != b->memory_size ||
             (a->type == PT_NOTE &&
              !bytes_equal(note, bytes_slice(image->file, b->offset, note.size)))))
            return false;
    }
    return true;
}

static bool is_same_build(const struct image *dumped, int fd, struct buffer *reason) {
    struct error error;
    struct image *image = image_open(fd, &error);
    if (!image) {
        buffer_text(reason, error.message);
    } else if (dumped->build_id.size && !bytes_equal(dumped->build_id, image->build_id)) {
        buffer_text(reason, image->build_id.size ? "its build id is " : "it has no build id");
        buffer_hex(reason, image->build_id);
        buffer_text(reason, ", and the core's is ");
        buffer_hex(reason, dumped->build_id);
    } else if (!dumped->build_id.size && !has_same_segments(dumped, image)) {
        buffer_text(reason, "it is another build than the core's");
    }
    image_free(image);
    return !reason->count;
}

static bool is_executable(const struct core *core, const struct mapping *mapping) {
    const struct mapping *entry = mappings_find(&core->layout.files, core->layout.entry);
    return entry && entry->inode == mapping->inode;
}

static int open_candidate(struct core *core, const char *path) {
    struct passed_fds files = {0};
    core->opener->open_path(core->opener, PATH_IN_TARGET, path, &files);
    while (files.count > 1)
        close_fd(&files.fds[--files.count]);
    return files.count ? files.fds[0] : -1;
}

static void open_module(struct core *core, const struct mapping *mapping,
                        struct core_module *module) {
    const char *mapped = mapping_path(&core->layout.files, mapping);
    const char *path = arena_copy(&core->arena, mapped, undeleted_length(mapped));
    bool is_main = is_executable(core, mapping),
         is_given = is_main && core->opener->executable_path;
    path = is_given ? core->opener->executable_path : path;
    module->fd =
        is_given ? core->opener->open_executable(core->opener) : open_candidate(core, path);
    struct image *dumped = dumped_header(core, module);
    struct buffer note = {0}, reason = {0};
    if (module->fd < 0 && (dumped || is_main)) {
        buffer_format(&note, "cannot open %s", path);
        if (dumped && dumped->build_id.size) {
            buffer_text(&note, ", of build id ");
            buffer_hex(&note, dumped->build_id);
        }
    } else if (dumped && !is_same_build(dumped, module->fd, &reason)) {
        buffer_format(&note, "refused %s: %s", path, buffer_string(&reason));
        close_fd(&module->fd);
    } else if (!dumped && !is_given && mapped[undeleted_length(mapped)]) {
        close_fd(
            &module->fd); // what has its path now is another file, and nothing can vouch for it
    }
    if (note.count) {
        buffer_format(&note, "; give the right file with %s", is_main ? "--exe" : "--sysroot");
        vec_push(&core->notes, arena_text(&core->arena, buffer_string(&note)));
    }
    vec_free(&note);
    vec_free(&reason);
    image_free(dumped);
}

int core_module_fd(struct core *core, const struct mapping *mapping) {
    struct core_module *module = &core->modules[mapping->inode - 1];
    if (!module->was_tried)
        open_module(core, mapping, module);
    module->was_tried = true;
    return module->fd;
}

int core_module_take_fd(struct core *core, const struct mapping *mapping) {
    int fd = core_module_fd(core, mapping);
    core->modules[mapping->inode - 1].was_tried = fd < 0;
    return fd;
}
