// What Go's own traceback makes of a function's name.
#pragma once

#include "base/util.h"

// Whether it is machinery that a traceback leaves out.
bool go_name_is_internal(const char *name);

// Whether a goroutine that started in this function is the runtime's own.
enum go_owner {
    GO_OWNER_PROGRAM,
    GO_OWNER_RUNTIME,
    GO_OWNER_EITHER, // the program's while it runs a finalizer, a cleanup or a call from C
};

enum go_owner go_owner_of(const char *start_function);
