// A function's instructions and the ways between them: branches, jump tables and landing pads.
#pragma once

#include "code/extent.h"

enum { PARTS_MAX = 8, NO_NODE = UINT32_MAX };

struct node {
    struct instruction instruction;
    uint32_t target;         // of a direct jump or branch; NO_NODE if it leaves the function
    uint32_t landing_pad;    // where an exception from here goes, or NO_NODE
    uint32_t arguments_size; // dropped from the stack on the way there
    bool is_label;           // something leads here other than the instruction before
    bool is_case;            // an indirect jump may lead here
    bool ends_part;
};

struct jump_table {
    uint64_t address;
    size_t first, count; // in the graph's cases
};

struct graph {
    struct part {
        struct extent extent;
        size_t first, count; // in the nodes
    } parts[PARTS_MAX];
    size_t part_count;
    VEC(struct node) nodes; // the first is the entry
    VEC(struct jump_table) tables;
    VEC(uint32_t) cases;
};

// Decodes `extent`, and the other parts of its function that it leads to. False if the code is too
// large or makes no sense. The graph must be freed either way.
bool graph_build(struct graph *graph, const struct program *program, const struct extent *extent);
void graph_free(struct graph *graph);

// NULL if no table of this function starts there.
const struct jump_table *graph_table_at(const struct graph *graph, uint64_t address);
