// Lists a PDB's functions with their inline trees, and a PE file's unwind rules.
#pragma once

#include "inspect/inspection.h"
#include "module/module.h"

void inspect_pdb(struct pdb *pdb, struct inspection *inspection);
// Its PDB too, if that is found.
void inspect_pe(struct module *module, const struct module_origin *origin,
                struct inspection *inspection);
