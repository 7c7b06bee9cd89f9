// A compiland's subsections: its line tables, its files, where its inlined functions begin, and the
// ids that it shares with other compilands.
#pragma once

#include "base/map.h"
#include "pdb/index.h"

#define NO_FILE UINT32_MAX

struct source_line {
    uint32_t file; // an offset into the compiland's list of files, or NO_FILE
    uint32_t line; // 0 if the code belongs to none
};

// A zeroed one is empty.
struct subsections {
    struct bytes all, files, imports, exports;
    struct code_ranges tables; // the owner is a table's offset in `all`
    struct map inlinees;       // id to the offset of its entry in `all`
};

// False if they are damaged. What came before the damage still serves.
bool subsections_read(struct subsections *subsections, const struct pdb_index *index,
                      struct bytes bytes);
void subsections_free(struct subsections *subsections);

// The line of the physical function.
struct source_line subsections_line(const struct subsections *subsections, uint64_t address);
// Where an inlined function begins.
struct source_line subsections_inlinee(const struct subsections *subsections, uint32_t id);
// NULL if there is no such file.
const char *subsections_file(const struct subsections *subsections, struct pdb_index *index,
                             uint32_t file);

// With link-time code generation, an id may be a reference to another compiland's.
static inline bool is_imported_id(uint32_t id) {
    return id >> 31;
}

// The name of that compiland, or NULL, and the id that it knows the function by.
const char *subsections_import(const struct subsections *subsections, struct pdb_index *index,
                               uint32_t id, uint32_t *local_id);
// The id in the IPI stream; 0 if it is not exported.
uint32_t subsections_export(const struct subsections *subsections, uint32_t local_id);
