// Which function the loader puts into a slot of the global offset table.
#pragma once

#include "base/map.h"
#include "elf/image.h"

// A zeroed one is ready. The first use reads the file's relocations.
struct imports {
    struct map names; // by the slot's address
    bool is_read;
};

void imports_free(struct imports *imports);

// NULL if the slot is not known, and "" for the file's own ifunc, such as memcpy.
const char *imports_name(struct imports *imports, const struct image *image, uint64_t slot);
