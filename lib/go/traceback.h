// What Go's own traceback makes of a function's name.
#pragma once

#include "model/frame.h"

// `is_marked` says whether the function has an id, as wrappers and some of the runtime's own do.
enum frame_kind go_kind_of(const char *name, bool is_marked);

// Whether a goroutine that started in this function is the runtime's own.
enum go_owner {
    GO_OWNER_PROGRAM,
    GO_OWNER_RUNTIME,
    GO_OWNER_EITHER, // the program's while it runs a finalizer, a cleanup or a call from C
};

enum go_owner go_owner_of(const char *start_function);
