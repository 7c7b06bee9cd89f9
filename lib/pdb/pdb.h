// Functions, lines and inlined frames from a PDB file. Addresses are relative ones (RVAs). A
// compiland is read when an address first falls into it.
#pragma once

#include "model/frame.h"
#include "pdb/compiland.h"
#include "pdb/types.h"

struct pdb {
    struct pdb_index index;
    struct pdb_types types;
    struct compiland **compilands; // NULL until read
    const char *problem;           // damage that was met since it was opened, or NULL
};

// The file must outlive it. The error says whether it is truncated, corrupt or of another kind.
struct pdb *pdb_open(struct bytes file, struct error *error);
void pdb_free(struct pdb *pdb);
// An estimate of the memory in use. `pdb` may be NULL.
size_t pdb_size(const struct pdb *pdb);

// Appends the frames of `address`, innermost first. A name that comes from a public symbol is still
// decorated. The strings live as long as the PDB.
void pdb_frames(struct pdb *pdb, uint64_t address, bool with_source,
                struct source_frame_list *frames);

// For listing all that it holds.
struct compiland *pdb_compiland(struct pdb *pdb, size_t number);
// An open scope, with its name.
const struct pdb_scope *pdb_scope(struct pdb *pdb, struct compiland *compiland, size_t scope);
