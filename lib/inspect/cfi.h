// Lists native functions with their rows of call frame information.
#pragma once

#include "cfi/row.h"
#include "inspect/inspection.h"
#include "module/module.h"

// Go's functions are left out, since their rows only repeat the function table.
void inspect_cfi(struct module *module, const struct module_origin *origin,
                 struct inspection *inspection);

// One line of that listing.
void inspect_row(struct buffer *out, const struct arch *arch, const struct cfi_row *row);
