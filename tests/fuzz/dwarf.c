// The parts of DWARF that libdw does not read for us: a line table, and a package's index.
#include "dwarf/lines.h"
#include "dwarf/split.h"
#include "fuzz.h"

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

    enum { INDEX_HEADER_SIZE = 16 };
    struct cursor ids = cursor_at(parts[DEBUG_CU_INDEX], INDEX_HEADER_SIZE);
    for (int i = 0; i < 4; i++)
        if (package_narrow(parts, cursor_u64(&ids)))
            use_text(bytes_string(parts[DEBUG_INFO], 0));
    return 0;
}
