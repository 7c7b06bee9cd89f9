// Names for Windows code.
#pragma once

#include "module/module.h"

// Each appends the frames of a relative address, innermost first, with readable names.
void pdb_symbolize(struct pdb *pdb, uint64_t address, bool with_source, struct arena *arena,
                   struct source_frame_list *frames);
// From the PE file's PDB, else its DWARF, else its own symbols and exports.
void pe_symbolize(struct module *module, const struct module_origin *origin, uint64_t address,
                  bool with_source, struct source_frame_list *frames);
