// Hands libdw the debug sections that it needs. Compressed ones are inflated here, in parallel,
// which is several times faster than libdw's own way and reads zstd too.
#pragma once

#include <elfutils/libdw.h>

#include "elf/image.h"

struct debug_sections {
    Dwarf *dwarf;
    Elf *elf; // over `copy`; NULL if the image's own sections serve
    void *copy;
    size_t copy_size;
};

// False if there is no readable DWARF. The image must outlive the sections.
bool debug_sections_open(struct debug_sections *sections, const struct image *image);
void debug_sections_close(struct debug_sections *sections);
