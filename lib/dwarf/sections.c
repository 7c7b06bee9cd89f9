#include "dwarf/sections.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/parallel.h"
#include "elf/compression.h"

#define HUGE_PAGE (2 * MIB)
// Inflating less than this takes no longer than starting a thread.
#define PARALLEL_FROM (256 * KIB)

const char *debug_part_name(enum debug_part part) {
    static const char *const names[DEBUG_PART_COUNT] = {
        [DEBUG_INFO] = ".debug_info",
        [DEBUG_LINE] = ".debug_line",
        [DEBUG_STR] = ".debug_str",
        [DEBUG_ABBREV] = ".debug_abbrev",
        [DEBUG_RANGES] = ".debug_ranges",
        [DEBUG_RNGLISTS] = ".debug_rnglists",
        [DEBUG_ARANGES] = ".debug_aranges",
        [DEBUG_LINE_STR] = ".debug_line_str",
        [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
        [DEBUG_ADDR] = ".debug_addr",
        [DEBUG_LOC] = ".debug_loc",
        [DEBUG_LOCLISTS] = ".debug_loclists",
        [DEBUG_CU_INDEX] = ".debug_cu_index",
    };
    return names[part];
}

struct inflation {
    const struct section *from[DEBUG_PART_COUNT];
    const struct bytes *to;
    atomic_bool failed;
};

static void inflate_one(void *context, size_t part, size_t lane) {
    (void)lane;
    struct inflation *job = context;
    if (job->from[part] && !section_inflate(job->from[part], (void *)job->to[part].data))
        job->failed = true;
}

// Huge pages save thousands of page faults. The last part stays in small ones, to waste nothing.
static void *map_for_filling(size_t size) {
    char *room =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)room % HUGE_PAGE;
    char *start = room + skipped;
    if (skipped)
        munmap(room, skipped);
    munmap(start + size, HUGE_PAGE - skipped);
    madvise(start, size, MADV_HUGEPAGE);
    return start;
}

static bool inflate_all(struct debug_sections *sections, struct inflation *job, size_t size) {
    size = roundup(size, 64 * KIB);
    uint8_t *next = sections->copy = map_for_filling(size);
    if (!next)
        return false;
    sections->copy_size = size;
    for (size_t part = 0; part < DEBUG_PART_COUNT; part++)
        if (job->from[part]) {
            sections->parts[part].data = next;
            next += sections->parts[part].size;
        }
    parallel_for(DEBUG_PART_COUNT, size < PARALLEL_FROM ? 1 : PARALLEL_MAX, inflate_one, job);
    return !job->failed;
}

static bool wants_locations;

void debug_sections_want_locations(void) {
    wants_locations = true;
}

static const struct section *find_part(const struct image *image, enum debug_part part,
                                       bool is_split) {
    if (!wants_locations && (part == DEBUG_LOC || part == DEBUG_LOCLISTS))
        return NULL;
    char name[32];
    snprintf(name, sizeof name, "%s%s", debug_part_name(part),
             is_split && part != DEBUG_CU_INDEX ? ".dwo" : "");
    const struct section *found = debug_section(image, name);
    // In a .dwo file, each type unit may have a section of this name before the code's.
    if (found && is_split && part == DEBUG_INFO)
        vec_each (section, &image->sections)
            if (strcmp(section->name, found->name) == 0)
                found = section;
    return found;
}

bool debug_sections_load(struct debug_sections *sections, const struct image *image,
                         bool is_split) {
    *sections = (struct debug_sections){0};
    struct inflation job = {.to = sections->parts};
    size_t inflated_size = 0;
    for (size_t part = 0; part < DEBUG_PART_COUNT; part++) {
        const struct section *section = find_part(image, part, is_split);
        if (section && section_is_compressed(section)) {
            job.from[part] = section;
            sections->parts[part].size = section_inflated_size(section);
            inflated_size += sections->parts[part].size ?: 1;
        } else if (section) {
            sections->parts[part] = section->data;
        }
    }
    if (!inflated_size || inflate_all(sections, &job, inflated_size))
        return true;
    debug_sections_free(sections);
    return false;
}

void debug_sections_free(struct debug_sections *sections) {
    if (sections->copy)
        munmap(sections->copy, sections->copy_size);
    *sections = (struct debug_sections){0};
}
