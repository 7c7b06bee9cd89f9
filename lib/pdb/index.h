// What a PDB says of the program as a whole: its identity, its compilands (the object files, which
// the format calls modules), which of them holds each address, and its public symbols.
#pragma once

#include "base/ranges.h"
#include "pdb/msf.h"

enum { PDB_GUID_SIZE = 16, PDB_GUID_TEXT_SIZE = 2 * PDB_GUID_SIZE + 1 };

// As Windows prints it, without the dashes.
void pdb_guid_text(const uint8_t guid[PDB_GUID_SIZE], char text[PDB_GUID_TEXT_SIZE]);

struct compiland_entry {
    const char *name;
    uint16_t stream;
    uint32_t symbols_size, old_lines_size, subsections_size;
};

struct pdb_index {
    struct msf msf;
    uint8_t guid[PDB_GUID_SIZE];
    uint32_t age;
    uint32_t strings_stream, publics_stream, records_stream;
    struct bytes section_headers;
    VEC(struct compiland_entry) compilands;
    struct code_ranges contributions; // of code; the owner is a compiland's number
};

// Free it afterwards, even if this fails.
bool pdb_index_open(struct pdb_index *index, struct bytes file, struct error *error);
void pdb_index_free(struct pdb_index *index);

// The relative address of a place in a section, which count from one; 0 if there is no such
// section.
uint64_t pdb_address(const struct pdb_index *index, uint32_t section, uint32_t offset);
// From the table that holds the names of files; NULL if there is none at `offset`.
const char *pdb_string(struct pdb_index *index, uint32_t offset);

// The public symbols are numbered in the order of their addresses. A name is NULL if it is damaged.
struct public_symbol {
    const char *name;
    uint64_t address;
};

size_t pdb_public_count(struct pdb_index *index);
struct public_symbol pdb_public(struct pdb_index *index, size_t number);
// The last one at or before `address` in the same contribution of code, or NULL.
const char *pdb_public_name(struct pdb_index *index, uint64_t address);

// A symbol or a type record: both have a length and a kind.
struct pdb_record {
    uint16_t kind;
    struct cursor body;
};

static inline struct pdb_record pdb_take_record(struct cursor *cursor) {
    struct pdb_record record = {.body = cursor_at(cursor_bytes(cursor, cursor_u16(cursor)), 0)};
    record.kind = cursor_u16(&record.body);
    return record;
}
