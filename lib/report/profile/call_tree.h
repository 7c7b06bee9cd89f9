// A profile's stacks merged by the names of their frames, from the thread's name inwards.
#pragma once

#include "model/profile.h"

struct call_node {
    const char *name;
    uint32_t depth; // 0 for a root
    uint64_t self, total;
};

// Each node comes before its children, and those are in the order of their names.
struct call_tree {
    struct call_node *items;
    size_t count, capacity;
};

// The names belong to the profile. Release the tree with vec_free.
struct call_tree call_tree_of(const struct profile *profile);
