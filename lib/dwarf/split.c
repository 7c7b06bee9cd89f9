#include "dwarf/split.h"

#include <dwarf.h>

// Asking libdw for more than this, the unit's "sub DIE", would make it open the .dwo file itself.
static bool has_type(Dwarf_Die *unit, uint8_t wanted, uint64_t *id) {
    uint8_t type;
    return dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, id, NULL, NULL) == 0 && type == wanted;
}

bool skeleton_id(Dwarf_Die *unit, uint64_t *id) {
    // With -fsplit-dwarf-inlining a DWARF 4 skeleton has children, and libdw takes it for a split.
    return has_type(unit, DW_UT_skeleton, id) || has_type(unit, DW_UT_split_compile, id);
}

// The columns of a package's index that matter here. Version 2 has macros in the last.
static enum debug_part part_of_column(uint32_t column, bool has_loclists) {
    enum { INFO = 1, ABBREV = 3, LOCATIONS = 5, STR_OFFSETS = 6, RNGLISTS = 8 };
    return column == INFO          ? DEBUG_INFO
           : column == ABBREV      ? DEBUG_ABBREV
           : column == LOCATIONS   ? (has_loclists ? DEBUG_LOCLISTS : DEBUG_LOC)
           : column == STR_OFFSETS ? DEBUG_STR_OFFSETS
           : column == RNGLISTS    ? DEBUG_RNGLISTS
                                   : DEBUG_PART_COUNT;
}

static uint64_t item_at(struct bytes table, uint64_t index, size_t size) {
    return bytes_number(table, index * size, size);
}

// The unit's row, counted from one; 0 if it is absent. The table is open-addressed.
static uint64_t find_row(struct bytes ids, struct bytes rows, uint64_t id) {
    uint64_t slots = ids.size / 8, slot = id, stride = id >> 32 | 1;
    for (uint64_t tries = 0; tries < slots; tries++, slot += stride) {
        uint64_t row = item_at(rows, slot & (slots - 1), 4);
        if (!row || item_at(ids, slot & (slots - 1), 8) == id)
            return row;
    }
    return 0;
}

bool package_narrow(struct bytes parts[DEBUG_PART_COUNT], uint64_t id) {
    struct cursor cursor = cursor_at(parts[DEBUG_CU_INDEX], 4); // after the version
    uint64_t columns = cursor_u32(&cursor), units = cursor_u32(&cursor);
    uint64_t slots = cursor_u32(&cursor);
    struct bytes ids = cursor_bytes(&cursor, slots * 8), rows = cursor_bytes(&cursor, slots * 4);
    struct bytes kinds = cursor_bytes(&cursor, columns * 4);
    struct bytes offsets = cursor_bytes(&cursor, units * kinds.size);
    struct bytes sizes = cursor_bytes(&cursor, units * kinds.size);
    uint64_t row = find_row(ids, rows, id);
    if (cursor.failed || !row || row > units)
        return false;
    for (uint64_t column = 0, cell = (row - 1) * columns; column < columns; column++, cell++) {
        enum debug_part part =
            part_of_column((uint32_t)item_at(kinds, column, 4), parts[DEBUG_LOCLISTS].size);
        if (part != DEBUG_PART_COUNT)
            parts[part] =
                bytes_slice(parts[part], item_at(offsets, cell, 4), item_at(sizes, cell, 4));
    }
    return true;
}

// The attribute's own bytes: libdw would check the offset against a section that it guesses.
static struct bytes from_base(struct bytes section, Dwarf_Die *skeleton, unsigned name) {
    Dwarf_Attribute attribute;
    uint8_t offset_size = 4;
    uint64_t offset = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);
    if (dwarf_attr(skeleton, name, &attribute) && attribute.form == DW_FORM_sec_offset)
        memcpy(&offset, attribute.valp, offset_size);
    return bytes_from(section, offset);
}

// libdw gets no skeleton to look up a split unit's bases in, and takes them for zero. So each of
// the program's sections that the unit uses is cut to start at its base.
bool split_unit_open(struct die_reader *reader, Dwarf_Die *skeleton,
                     const struct debug_sections *own, const struct debug_sections *split,
                     Dwarf_Die *unit) {
    struct debug_sections view = *split;
    uint64_t id, found_id;
    if (!skeleton_id(skeleton, &id) ||
        (view.parts[DEBUG_CU_INDEX].size && !package_narrow(view.parts, id)))
        return false;
    view.parts[DEBUG_ADDR] =
        from_base(own->parts[DEBUG_ADDR], skeleton,
                  dwarf_hasattr(skeleton, DW_AT_addr_base) ? DW_AT_addr_base : DW_AT_GNU_addr_base);
    view.parts[DEBUG_RANGES] = from_base(own->parts[DEBUG_RANGES], skeleton, DW_AT_GNU_ranges_base);
    if (!die_reader_open(reader, view.parts))
        return false;
    for (Dwarf_CU *at = NULL; dwarf_get_units(reader->dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (unit->addr && has_type(unit, DW_UT_split_compile, &found_id) && found_id == id)
            return true;
    die_reader_close(reader);
    return false;
}
