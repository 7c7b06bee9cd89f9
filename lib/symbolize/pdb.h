// Names from a PDB file.
#pragma once

#include "pdb/pdb.h"

// Appends the frames of a relative address, innermost first, with readable names.
void pdb_symbolize(struct pdb *pdb, uint64_t address, bool with_source, struct arena *arena,
                   struct source_frame_list *frames);
