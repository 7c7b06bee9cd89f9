// Go's tables. An input is an object file, or else a list of changes to the linked program that
// $GO_PROGRAM names, which is too large to be an input itself.
#include <fcntl.h>

#include "base/io.h"
#include "fuzz.h"
#include "go/object.h"
#include "go/rule.h"
#include "go/types.h"

enum { FUNCTIONS_EACH_RUN = 48 };

static void use_code(const struct go_code *code, const struct go_binary *binary, size_t first) {
    struct arena arena = {0};
    for (size_t i = 0; i < MIN(code->count, FUNCTIONS_EACH_RUN); i++) {
        struct go_function function;
        if (!code->function(code, (first + i) % code->count, &function))
            continue;
        go_function_is_generated(code, &function);
        for (uint64_t quarter = 0; quarter < 4; quarter++) {
            uint64_t address = function.entry + function.size / 4 * quarter;
            struct source_frame_list frames = {0};
            go_frames_at(code, address, &arena, &frames);
            use_frames(&frames);
            struct go_rule rule;
            struct cfi_row row;
            if (binary && go_rule_at(binary, address, quarter % 2, &rule, &row) == GO_FOUND)
                use_row(binary->data.image->arch, &row);
        }
    }
    arena_free(&arena);
}

// Each change is a section, an offset in it and a byte. Half of the offsets stay near the start of
// the section, where its header is.
static void apply_changes(const struct image *image, struct cursor *changes) {
    static const char *const names[] = {".gopclntab", ".gopclntab", ".noptrdata",
                                        ".rodata",    ".typelink",  ".go.buildinfo"};
    while (cursor_left(changes)) {
        uint8_t which = cursor_u8(changes);
        uint64_t offset = cursor_unsigned(changes, 3) & (which & 0x80 ? 0xff : 0xffffff);
        const struct section *section = image_section(image, names[which % COUNT_OF(names)]);
        uint8_t value = cursor_u8(changes);
        if (section)
            ((uint8_t *)section->data.data)[offset % section->data.size] = value;
    }
}

static void use_changed_program(struct cursor changes) {
    static struct buffer program;
    if (!program.count && !read_file_at(AT_FDCWD, getenv("GO_PROGRAM") ?: "", &program))
        abort();
    struct image *image =
        image_adopt(exact_copy((uint8_t *)program.items, program.count), program.count, NULL);
    size_t first = cursor_u16(&changes);
    apply_changes(image, &changes);
    struct error error;
    struct go_binary *binary = go_binary_open(image, &error);
    if (binary) {
        use_code(&binary->table.code, binary, first);
        struct go_field field;
        go_type_field(binary, go_type_element(binary, go_pointer_type(binary, "*runtime.g")),
                      "sched.sp", &field);
    }
    go_binary_free(binary);
    image_free(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct bytes input = {data, size};
    if (!go_is_object_file(input)) {
        use_changed_program(cursor_at(input, 0));
        return 0;
    }
    struct error error;
    struct go_objects *objects = go_objects_open(input, &error);
    if (objects)
        use_code(go_objects_code(objects), NULL, 0);
    go_objects_free(objects);
    return 0;
}
