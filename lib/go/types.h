// The type descriptors that a Go binary keeps for reflection, which survive stripping. A type is
// the address of its descriptor, and 0 stands for none, in arguments too.
#pragma once

#include "go/binary.h"

struct go_field {
    uint64_t type, offset, size;
};

// The pointer type with this name, such as "*runtime.g".
uint64_t go_pointer_type(struct go_binary *binary, const char *name);
// What a pointer type points to.
uint64_t go_type_element(struct go_binary *binary, uint64_t pointer_type);
// `path` names a field of a struct, or one inside that, as in "sched.sp".
bool go_type_field(struct go_binary *binary, uint64_t type, const char *path,
                   struct go_field *field);
