#include "dwarf/sections.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/parallel.h"
#include "elf/compression.h"

// Largest first, as a rule, so that the parallel work ends together.
static const char *const wanted[] = {
    ".debug_info",     ".debug_line",    ".debug_str",      ".debug_abbrev",      ".debug_ranges",
    ".debug_rnglists", ".debug_aranges", ".debug_line_str", ".debug_str_offsets", ".debug_addr",
};
enum { WANTED = COUNT_OF(wanted) };

#define HUGE_PAGE (2 * MIB)
// Inflating less than this takes no longer than starting a thread.
#define PARALLEL_FROM (256 * KIB)

// The start of an ELF file that holds nothing but the inflated sections.
struct skeleton {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + WANTED]; // the null section and the names come first
    char names[256];
};

struct inflation {
    const struct section *from[WANTED];
    struct skeleton *to;
    atomic_bool failed;
};

static void inflate_one(void *context, size_t index, size_t lane) {
    (void)lane;
    struct inflation *job = context;
    if (job->from[index] &&
        !section_inflate(job->from[index],
                         (char *)job->to + job->to->sections[2 + index].sh_offset))
        job->failed = true;
}

// Returns the size of the whole file.
static size_t lay_out(struct skeleton *file, const struct image *image,
                      const struct section *const from[WANTED]) {
    *file = (struct skeleton){.header = {.e_type = ET_DYN,
                                         .e_machine = image->arch->elf_machine,
                                         .e_version = EV_CURRENT,
                                         .e_shoff = offsetof(struct skeleton, sections),
                                         .e_ehsize = sizeof file->header,
                                         .e_shentsize = sizeof *file->sections,
                                         .e_shnum = COUNT_OF(file->sections),
                                         .e_shstrndx = 1}};
    memcpy(file->header.e_ident, image->file.data, EI_NIDENT);
    file->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct skeleton, names),
                                     .sh_size = sizeof file->names};
    size_t size = sizeof *file;
    char *name = file->names + 1;
    for (size_t i = 0; i < WANTED; i++) {
        if (!from[i])
            continue;
        file->sections[2 + i] = (Elf64_Shdr){.sh_name = (uint32_t)(name - file->names),
                                             .sh_type = SHT_PROGBITS,
                                             .sh_offset = size,
                                             .sh_size = section_inflated_size(from[i])};
        name = stpcpy(name, wanted[i]) + 1;
        size += file->sections[2 + i].sh_size;
    }
    return size;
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

static bool inflate_all(struct debug_sections *sections, const struct image *image,
                        struct inflation *job) {
    struct skeleton skeleton;
    size_t size = roundup(lay_out(&skeleton, image, job->from), 64 * KIB);
    job->to = sections->copy = map_for_filling(size);
    if (!sections->copy)
        return false;
    sections->copy_size = size;
    *job->to = skeleton;
    parallel_for(WANTED, size < PARALLEL_FROM ? 1 : PARALLEL_MAX, inflate_one, job);
    sections->elf = job->failed ? NULL : elf_memory(sections->copy, size);
    return sections->elf;
}

bool debug_sections_open(struct debug_sections *sections, const struct image *image) {
    *sections = (struct debug_sections){0};
    struct inflation job = {0};
    for (size_t i = 0; i < WANTED; i++)
        job.from[i] = debug_section(image, wanted[i]);
    // libdw would inflate any other compressed section itself, and write to the mapped file.
    bool any_compressed = false;
    vec_each (section, &image->sections)
        any_compressed |= section_is_compressed(section);
    if (!any_compressed || inflate_all(sections, image, &job))
        sections->dwarf = dwarf_begin_elf(sections->elf ?: image->elf, DWARF_C_READ, NULL);
    if (!sections->dwarf)
        debug_sections_close(sections);
    return sections->dwarf;
}

void debug_sections_close(struct debug_sections *sections) {
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    if (sections->copy)
        munmap(sections->copy, sections->copy_size);
    *sections = (struct debug_sections){0};
}
