#include "dwarf/debuginfo.h"

#include <dwarf.h>

#include "base/map.h"
#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/split.h"
#include "elf/compression.h"

// About what libdw keeps for each unit that it has read: its abbreviations, above all.
#define UNIT_OVERHEAD (16 * KIB)

struct unit {
    Dwarf_Die die;
    struct die_reader split;
    bool wants_split, has_functions;
    struct function_table functions;
    struct line_table lines;
};

struct split_file {
    struct image *image;
    struct debug_sections sections;
};

struct debuginfo {
    struct code_bounds bounds;
    struct debug_sections sections, shared_sections;
    struct die_reader reader, shared_reader;
    VEC(struct split_file) split_files;
    size_t package; // index + 1 among them; 0 for none
    struct code_ranges unit_ranges;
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
    dwarf_getaranges(info->reader.dwarf, &aranges, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off die;
        if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &length, &die) == 0)
            add_kept_range(&info->unit_ranges, info->bounds, start, start + length, die);
    }
    code_ranges_sort(&info->unit_ranges);
}

// clang writes no .debug_aranges, so its units must be asked one by one.
static void scan_units(struct debuginfo *info) {
    info->has_scanned_units = true;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->reader.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_die_ranges(&info->unit_ranges, info->bounds, &die, 0, dwarf_dieoffset(&die));
    code_ranges_sort(&info->unit_ranges);
}

static bool open_file(const struct image *image, struct debug_sections *sections,
                      struct die_reader *reader) {
    return debug_sections_load(sections, image, false) && die_reader_open(reader, sections->parts);
}

struct debuginfo *debuginfo_open(const struct image *image, const struct image *shared) {
    struct debuginfo *info = NEW(struct debuginfo);
    info->bounds = code_bounds_of(image);
    if (!open_file(image, &info->sections, &info->reader) ||
        (shared && !open_file(shared, &info->shared_sections, &info->shared_reader))) {
        debuginfo_free(info);
        return NULL;
    }
    if (shared)
        dwarf_setalt(info->reader.dwarf, info->shared_reader.dwarf);
    read_aranges(info);
    return info;
}

void debuginfo_free(struct debuginfo *info) {
    if (!info)
        return;
    vec_each (unit, &info->units) {
        function_table_free(&(*unit)->functions);
        line_table_free(&(*unit)->lines);
        die_reader_close(&(*unit)->split);
    }
    vec_each (file, &info->split_files) {
        debug_sections_free(&file->sections);
        image_free(file->image);
    }
    vec_free(&info->split_files);
    vec_free(&info->units);
    vec_free(&info->unit_ranges);
    map_free(&info->unit_at);
    arena_free(&info->arena);
    die_reader_close(&info->reader);
    die_reader_close(&info->shared_reader);
    debug_sections_free(&info->sections);
    debug_sections_free(&info->shared_sections);
    free(info);
}

size_t debuginfo_size(const struct debuginfo *info) {
    return info ? info->sections.copy_size + info->shared_sections.copy_size + info->arena.total +
                      info->units.count * UNIT_OVERHEAD + info->table_bytes
                : 0;
}

static void read_functions(struct debuginfo *info, struct unit *unit, Dwarf_Die *die) {
    unit->has_functions = true;
    unit->functions.bounds = info->bounds;
    function_table_read(&unit->functions, unit->split.dwarf ? &unit->split : &info->reader, die);
    info->table_bytes += function_table_size(&unit->functions);
}

static bool use_split(struct debuginfo *info, struct unit *unit, const struct split_file *file) {
    Dwarf_Die die;
    if (unit->has_functions ||
        !split_unit_open(&unit->split, &unit->die, &info->sections, &file->sections, &die))
        return false;
    dwarf_lowpc(&unit->die, &unit->functions.base);
    read_functions(info, unit, &die);
    return true;
}

static struct unit *load_unit(struct debuginfo *info, uint64_t offset) {
    Dwarf_Die die;
    if (!dwarf_offdie(info->reader.dwarf, offset, &die))
        return NULL;
    struct unit *unit = ARENA_NEW(&info->arena, struct unit, 1);
    unit->die = die;
    vec_push(&info->units, unit);
    map_put_pointer(&info->unit_at, offset, unit);
    unit->lines.directory = die_text(&die, DW_AT_comp_dir);
    line_table_read(&unit->lines, info->sections.parts,
                    die_number(&die, DW_AT_stmt_list, UINT64_MAX), info->bounds);
    info->table_bytes += line_table_size(&unit->lines);
    uint64_t id;
    unit->wants_split =
        skeleton_id(&die, &id) &&
        !(info->package && use_split(info, unit, &info->split_files.items[info->package - 1]));
    return unit;
}

static struct unit *unit_for(struct debuginfo *info, uint64_t address) {
    const struct code_range *range = code_ranges_find(&info->unit_ranges, address);
    if (!range && !info->has_scanned_units) {
        scan_units(info);
        range = code_ranges_find(&info->unit_ranges, address);
    }
    return range ? map_get_pointer(&info->unit_at, range->owner) ?: load_unit(info, range->owner)
                 : NULL;
}

bool debuginfo_wants_split(struct debuginfo *info, uint64_t address, struct split_name *wanted) {
    struct unit *unit = unit_for(info, address);
    if (!unit || !unit->wants_split)
        return false;
    unit->wants_split = false;
    wanted->name = die_text(&unit->die, DW_AT_dwo_name) ?: die_text(&unit->die, DW_AT_GNU_dwo_name);
    wanted->directory = unit->lines.directory;
    return wanted->name;
}

bool debuginfo_offer_split(struct debuginfo *info, uint64_t address, struct image *file) {
    struct unit *unit = unit_for(info, address);
    struct split_file offered = {file};
    if (!unit || !debug_sections_load(&offered.sections, file, true))
        return false;
    if (!use_split(info, unit, &offered)) {
        debug_sections_free(&offered.sections);
        return false;
    }
    vec_push(&info->split_files, offered);
    info->table_bytes += offered.sections.copy_size;
    if (offered.sections.parts[DEBUG_CU_INDEX].size)
        info->package = info->split_files.count;
    return true;
}

struct function_table *debuginfo_functions(struct debuginfo *info, uint64_t address) {
    struct unit *unit = unit_for(info, address);
    return unit ? &unit->functions : NULL;
}

void debuginfo_frames(struct debuginfo *info, uint64_t address, struct source_frame_list *frames) {
    struct unit *unit = unit_for(info, address);
    if (!unit)
        return;
    if (!unit->has_functions)
        read_functions(info, unit, &unit->die);
    uint32_t chain[NESTING_MAX];
    info->table_bytes -= function_table_size(&unit->functions);
    size_t depth = function_table_find(&unit->functions, address, chain);
    info->table_bytes += function_table_size(&unit->functions);

    const struct line_row *row = line_table_find(&unit->lines, address);
    uint32_t file = row ? row->file : UINT32_MAX, line = row ? row->line : 0;
    if (!depth && row)
        vec_push(frames, {NULL, line_table_path(&unit->lines, file, &info->arena), line});
    // Each inlined call says where in its parent it was made.
    while (depth--) {
        const struct scope *scope = &unit->functions.scopes.items[chain[depth]];
        vec_push(frames, {scope->name, line_table_path(&unit->lines, file, &info->arena), line,
                          scope->start_line});
        file = scope->call_file;
        line = scope->call_line;
    }
}
