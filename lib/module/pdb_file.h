// Finds a PE file's PDB, beside it or in a symbol store, and checks its GUID and age.
#pragma once

#include "module/module.h"

// Fills the module's `pdb` and `pdb_file`, or `problem`. It does nothing if the file names no PDB.
void find_pdb(struct module *module, const struct module_origin *origin, struct error *problem);
