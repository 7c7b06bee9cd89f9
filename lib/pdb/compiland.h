// The functions of one compiland, and the calls that were inlined into them.
#pragma once

#include "pdb/lines.h"

// A function, or a call inlined into one.
struct pdb_scope {
    const char *name;                  // of an inlined call, NULL until someone looks it up
    uint32_t inlinee;                  // its id; 0 for a function
    uint32_t start_line;               // 0 if unknown
    uint32_t first_record, end_record; // the offsets of the symbols inside it
    uint32_t size;                     // of the physical function
    uint64_t start;                    // the same
    // Read on first use: the calls that were inlined directly into it, and their code.
    bool is_open;
    uint32_t first_call, call_count, first_piece, piece_count;
};

// What the code of one range belongs to.
struct pdb_piece {
    uint32_t scope;
    struct source_line line;
    uint32_t start, end; // from the start of the physical function
};

struct compiland {
    struct bytes symbols;
    struct subsections subsections;
    VEC(struct pdb_scope) scopes;
    struct code_ranges functions; // their owners index the scopes
    VEC(struct pdb_piece) pieces;
    struct code_ranges piece_ranges; // their owners index the pieces
    struct map imported_ids;         // to the ids of the IPI stream, once looked up
    bool is_damaged;
};

struct compiland *compiland_read(struct pdb_index *index, size_t number);
void compiland_free(struct compiland *compiland);
size_t compiland_size(const struct compiland *compiland);

// Lists the scope's calls, if that has not been done. It may move all scopes and pieces.
struct pdb_scope *compiland_open_scope(struct compiland *compiland, size_t scope);
struct code_ranges compiland_pieces_in(const struct compiland *compiland,
                                       const struct pdb_scope *scope);
