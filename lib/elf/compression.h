// Compressed sections: zlib or zstd behind an ELF compression header, and GNU's older .zdebug_*.
#pragma once

#include "elf/image.h"

// The section called `name` (".debug_*") or its .zdebug_* form; NULL if there is none.
const struct section *debug_section(const struct image *image, const char *name);

bool section_is_compressed(const struct section *section);
// The size of the contents once inflated; 0 if the header is damaged.
uint64_t section_inflated_size(const struct section *section);
// Writes that many bytes to `out`. A section that is not compressed is copied.
bool section_inflate(const struct section *section, void *out);

// The ELF file inside .gnu_debugdata (MiniDebugInfo); NULL if there is none.
struct image *image_embedded_debug_file(const struct image *image);
