// Names the functions that an object's inline trees refer to.
#pragma once

#include "go/unit.h"

// `references` are those of every tree's nodes, in the order of compilation. Maps each to a name in
// `arena`. A function whose name is not in the object is called PACKAGE.#INDEX.
void go_name_callees(const struct go_unit *unit, const uint64_t *references, size_t count,
                     struct map *names, struct arena *arena);
