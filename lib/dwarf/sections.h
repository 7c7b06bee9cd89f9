// A file's debug sections as plain bytes. Compressed ones are inflated here, in parallel, which is
// several times faster than libdw's own way and reads zstd too.
#pragma once

#include "elf/image.h"

// Largest first, as a rule, so that the parallel work ends together.
enum debug_part {
    DEBUG_INFO,
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_ABBREV,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_ARANGES,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_LOC, // these two only after debug_sections_want_locations
    DEBUG_LOCLISTS,
    DEBUG_CU_INDEX,
    DEBUG_PART_COUNT,
};

const char *debug_part_name(enum debug_part part);

struct debug_sections {
    struct bytes parts[DEBUG_PART_COUNT]; // empty where the file has none
    void *copy;
    size_t copy_size;
};

// From now on this process also loads the location lists, which only variables need.
void debug_sections_want_locations(void);

// `is_split` picks the sections of a .dwo or .dwp file. False if one cannot be inflated. The image
// must outlive the sections.
bool debug_sections_load(struct debug_sections *sections, const struct image *image, bool is_split);
void debug_sections_free(struct debug_sections *sections);
