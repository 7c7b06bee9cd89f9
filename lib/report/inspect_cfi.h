// Lists native functions with their rows of call frame information.
#pragma once

#include "module/module.h"
#include "report/inspect.h"

// Go's functions are left out, since their rows only repeat the function table.
void inspect_cfi(struct module *module, const struct module_origin *origin,
                 struct inspection *inspection);
