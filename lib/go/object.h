// Go code before linking: the compiler's object files, alone or in an archive.
#pragma once

#include "base/error.h"
#include "go/code.h"

// Whether `file` is a Go object or an archive with one in it, of whatever version.
bool go_is_object_file(struct bytes file);

// `file` must outlive the result. NULL on failure.
struct go_objects *go_objects_open(struct bytes file, struct error *error);
void go_objects_free(struct go_objects *objects);

// A function's address is the offset of its code from the start of the first object, which for
// that object is what `go tool objdump` prints.
const struct go_code *go_objects_code(const struct go_objects *objects);

// What only an object file says about a function.
struct go_function_info {
    const char *member; // in the archive; NULL if there is none
    const char *format; // such as "go120ld"
    uint32_t locals;    // bytes
    struct bytes files; // those that it has code from, as 4-byte indexes
};

const struct go_function_info *go_objects_info(const struct go_objects *objects, size_t index);
