#include "dwarf/debuginfo.h"

#include <dwarf.h>

#include "base/map.h"
#include "dwarf/ranges.h"
#include "dwarf/sections.h"
#include "elf/compression.h"

enum { NESTING_MAX = 512 };
// About what libdw keeps for each row of a line table.
enum { BYTES_PER_LINE = 64 };

struct unit {
    Dwarf_Die die;
    struct die_ranges functions;
    Dwarf_Files *files;
    const char *directory;
    struct map paths; // libdw's file name to the absolute one
};

struct debuginfo {
    const struct image *image;
    struct debug_sections sections, shared;
    struct die_ranges unit_ranges;
    bool has_scanned_units;
    struct map unit_at; // DIE offset to unit
    VEC(struct unit *) units;
    struct arena arena;
    size_t table_bytes;
};

bool image_has_debuginfo(const struct image *image) {
    return debug_section(image, ".debug_info");
}

static void read_aranges(struct debuginfo *info) {
    Dwarf_Aranges *aranges;
    size_t count = 0;
    dwarf_getaranges(info->sections.dwarf, &aranges, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off die;
        if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &length, &die) == 0)
            die_ranges_add(&info->unit_ranges, info->image, start, start + length, die);
    }
    die_ranges_sort(&info->unit_ranges);
}

// clang writes no .debug_aranges, so its units must be asked one by one.
static void scan_units(struct debuginfo *info) {
    info->has_scanned_units = true;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->sections.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            die_ranges_add_die(&info->unit_ranges, info->image, &die);
    die_ranges_sort(&info->unit_ranges);
}

struct debuginfo *debuginfo_open(const struct image *image, const struct image *shared) {
    struct debuginfo *info = NEW(struct debuginfo);
    info->image = image;
    if (!debug_sections_open(&info->sections, image)) {
        free(info);
        return NULL;
    }
    if (shared && debug_sections_open(&info->shared, shared))
        dwarf_setalt(info->sections.dwarf, info->shared.dwarf);
    read_aranges(info);
    return info;
}

void debuginfo_free(struct debuginfo *info) {
    if (!info)
        return;
    vec_each (unit, &info->units) {
        vec_free(&(*unit)->functions);
        map_free(&(*unit)->paths);
    }
    vec_free(&info->units);
    vec_free(&info->unit_ranges);
    map_free(&info->unit_at);
    arena_free(&info->arena);
    debug_sections_close(&info->sections);
    debug_sections_close(&info->shared);
    free(info);
}

size_t debuginfo_size(const struct debuginfo *info) {
    return info ? info->sections.copy_size + info->shared.copy_size + info->arena.total +
                      info->table_bytes
                : 0;
}

static bool may_hold_functions(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// Types matter only inside functions, where gcc defines lambdas and the methods of local classes.
static void index_functions(const struct debuginfo *info, struct unit *unit, Dwarf_Die *parent,
                            bool is_local, int depth) {
    Dwarf_Die die;
    if (depth == NESTING_MAX || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram;
        if (!may_hold_functions(tag))
            continue;
        if (is_function)
            die_ranges_add_die(&unit->functions, info->image, &die);
        if (is_local || is_function || tag == DW_TAG_namespace || tag == DW_TAG_module)
            index_functions(info, unit, &die, is_local || is_function, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static struct unit *load_unit(struct debuginfo *info, uint64_t offset) {
    struct unit *unit = ARENA_NEW(&info->arena, struct unit, 1);
    if (!dwarf_offdie(info->sections.dwarf, offset, &unit->die))
        return NULL;
    vec_push(&info->units, unit);
    map_put_pointer(&info->unit_at, offset, unit);
    index_functions(info, unit, &unit->die, false, 0);
    die_ranges_sort(&unit->functions);
    unit->directory = text_of(&unit->die, DW_AT_comp_dir);
    Dwarf_Lines *lines;
    size_t line_count = 0;
    if (dwarf_getsrclines(&unit->die, &lines, &line_count) == 0)
        dwarf_getsrcfiles(&unit->die, &unit->files, NULL);
    info->table_bytes +=
        line_count * BYTES_PER_LINE + unit->functions.capacity * sizeof(struct die_range);
    return unit;
}

static struct unit *unit_for(struct debuginfo *info, uint64_t address) {
    const struct die_range *range = die_ranges_find(&info->unit_ranges, address);
    if (!range && !info->has_scanned_units) {
        scan_units(info);
        range = die_ranges_find(&info->unit_ranges, address);
    }
    return range ? map_get_pointer(&info->unit_at, range->die) ?: load_unit(info, range->die)
                 : NULL;
}

// libdw has joined the name to its directory, which may still be relative to the unit's.
static const char *full_path(struct debuginfo *info, struct unit *unit, const char *name) {
    if (!name || *name == '/' || !unit->directory || !*unit->directory)
        return name;
    size_t length = strlen(unit->directory);
    if (strncmp(name, unit->directory, length) == 0 && name[length] == '/')
        return name;
    const char *path = map_get_pointer(&unit->paths, (uintptr_t)name);
    if (!path) {
        char *joined = ARENA_NEW(&info->arena, char, length + strlen(name) + 2);
        stpcpy(stpcpy(stpcpy(joined, unit->directory), "/"), name);
        map_put_pointer(&unit->paths, (uintptr_t)name, path = joined);
    }
    return path;
}

// Finds the call inlined directly into `scope`, perhaps inside blocks, that holds `address`.
static bool find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *found, int depth) {
    Dwarf_Die die;
    if (depth == NESTING_MAX || dwarf_child(scope, &die))
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) == 1) {
            *found = die;
            return true;
        }
        // A block's own ranges are no guide: gcc lets inlined calls stick out of them.
        if (tag == DW_TAG_lexical_block && find_inlined(&die, address, found, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static void name_function(Dwarf_Die *die, struct source_frame *frame) {
    frame->function = text_of(die, DW_AT_linkage_name)
                          ?: text_of(die, DW_AT_MIPS_linkage_name) ?: text_of(die, DW_AT_name);
    int line = 0;
    dwarf_decl_line(die, &line);
    frame->start_line = (uint32_t)line;
}

void debuginfo_frames(struct debuginfo *info, uint64_t address, struct source_frame_list *frames) {
    struct unit *unit = unit_for(info, address);
    if (!unit)
        return;
    Dwarf_Die scopes[NESTING_MAX];
    size_t depth = 0;
    const struct die_range *function = die_ranges_find(&unit->functions, address);
    if (function && dwarf_offdie(info->sections.dwarf, function->die, &scopes[0]))
        for (depth = 1;
             depth < NESTING_MAX && find_inlined(&scopes[depth - 1], address, &scopes[depth], 0);)
            depth++;

    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct source_frame frame = {.file = full_path(info, unit, dwarf_linesrc(row, NULL, NULL)),
                                 .line = (uint32_t)line};
    if (!depth && row)
        vec_push(frames, frame);
    // Each inlined call says where in its parent it was made.
    while (depth--) {
        name_function(&scopes[depth], &frame);
        vec_push(frames, frame);
        uint64_t file = number_of(&scopes[depth], DW_AT_call_file, UINT64_MAX);
        frame.file = full_path(info, unit, dwarf_filesrc(unit->files, file, NULL, NULL));
        frame.line = (uint32_t)number_of(&scopes[depth], DW_AT_call_line, 0);
    }
}
