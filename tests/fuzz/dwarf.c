// The parts of DWARF that libdw does not read for us: a line table, a unit's functions, and a
// package's index.
#include "dwarf/lines.h"
#include "dwarf/scan.h"
#include "dwarf/split.h"
#include "fuzz.h"

static void use_function(void *context, const uint8_t *die, uint64_t start, uint64_t end) {
    *(uint64_t *)context += *die + end - start;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct bytes parts[DEBUG_PART_COUNT];
    for (size_t part = 0; part < DEBUG_PART_COUNT; part++)
        parts[part] = (struct bytes){data, size};
    struct arena arena = {0};
    struct line_table table = {.directory = "build"};
    line_table_read(&table, parts, 0, (struct code_bounds){0x100, UINT32_MAX});
    vec_each (row, &table.rows) {
        const struct line_row *found = line_table_find(&table, row->address);
        use_text(line_table_path(&table, (found ?: row)->file, &arena));
    }
    line_table_free(&table);
    arena_free(&arena);

    struct cursor unit = cursor_at(parts[DEBUG_INFO], 0);
    struct bytes abbreviations = cursor_bytes(&unit, cursor_u16(&unit));
    scan_functions((struct unit_format){5, 8, 4}, abbreviations, cursor_rest(&unit), use_function,
                   &(uint64_t){0});

    enum { INDEX_HEADER_SIZE = 16 };
    struct cursor ids = cursor_at(parts[DEBUG_CU_INDEX], INDEX_HEADER_SIZE);
    for (int i = 0; i < 4; i++)
        if (package_narrow(parts, cursor_u64(&ids)))
            use_text(bytes_string(parts[DEBUG_INFO], 0));
    return 0;
}
