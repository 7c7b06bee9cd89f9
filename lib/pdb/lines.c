#include "pdb/lines.h"

enum { LINES = 0xf2, FILES = 0xf4, INLINEES = 0xf6, IMPORTS = 0xf7, EXPORTS = 0xf8 };
enum { TABLE_HEADER_SIZE = 12, BLOCK_HEADER_SIZE = 12 };

static void add_table(struct subsections *subsections, const struct pdb_index *index,
                      struct cursor body, size_t offset) {
    uint32_t place = cursor_u32(&body), section = cursor_u16(&body);
    cursor_u16(&body); // whether it has columns
    uint64_t start = pdb_address(index, section, place), size = cursor_u32(&body);
    if (start)
        code_ranges_add(&subsections->tables, start, start + size, offset);
}

static void add_inlinees(struct subsections *subsections, struct cursor body, size_t offset) {
    bool lists_more_files = cursor_u32(&body) == 1;
    while (cursor_left(&body) >= 12) {
        uint32_t id = cursor_u32(&body);
        if (!map_get(&subsections->inlinees, id))
            map_put(&subsections->inlinees, id, offset + body.offset);
        cursor_bytes(&body, 8); // the file and the line
        if (lists_more_files)
            cursor_bytes(&body, cursor_u32(&body) * UINT64_C(4));
    }
}

bool subsections_read(struct subsections *subsections, const struct pdb_index *index,
                      struct bytes bytes) {
    subsections->all = bytes;
    struct cursor cursor = cursor_at(bytes, 0);
    while (cursor_left(&cursor)) {
        uint32_t kind = cursor_u32(&cursor);
        size_t size_offset = cursor.offset;
        struct bytes body = cursor_bytes(&cursor, cursor_u32(&cursor));
        cursor_bytes(&cursor, MIN(-cursor.offset % 4, cursor_left(&cursor)));
        if (kind == LINES)
            add_table(subsections, index, cursor_at(body, 0), size_offset);
        else if (kind == INLINEES)
            add_inlinees(subsections, cursor_at(body, 0), size_offset + 4);
        else if (kind == FILES)
            subsections->files = body;
        else if (kind == IMPORTS)
            subsections->imports = body;
        else if (kind == EXPORTS)
            subsections->exports = body;
    }
    code_ranges_sort(&subsections->tables);
    return !cursor.failed;
}

void subsections_free(struct subsections *subsections) {
    vec_free(&subsections->tables);
    map_free(&subsections->inlinees);
}

struct pair {
    uint32_t key, value;
};

static struct pair pair_at(struct bytes pairs, size_t index) {
    struct pair pair;
    memcpy(&pair, pairs.data + index * sizeof pair, sizeof pair);
    return pair;
}

// Among sorted pairs, the first with that key, or else the last with a lower one. Several lines may
// share an offset, and LLVM chooses among them in the same way.
static bool find_pair(struct bytes pairs, uint64_t key, struct pair *found) {
    size_t count = pairs.size / sizeof *found;
    size_t below = COUNT_WHILE(i, count, pair_at(pairs, i).key < key);
    below += below < count && pair_at(pairs, below).key == key;
    if (below)
        *found = pair_at(pairs, below - 1);
    return below;
}

// Two numbers mark code that a debugger should step over or into.
static uint32_t line_number(uint32_t bits) {
    uint32_t line = bits & 0xffffff;
    return line == 0xfeefee || line == 0xf00f00 ? 0 : line;
}

// A table has a block of rows for each file, and the blocks' code may interleave.
struct source_line subsections_line(const struct subsections *subsections, uint64_t address) {
    struct source_line best = {NO_FILE};
    const struct code_range *table = code_ranges_find(&subsections->tables, address);
    if (!table)
        return best;
    struct cursor all = cursor_at(subsections->all, table->owner);
    struct cursor blocks = cursor_at(cursor_bytes(&all, cursor_u32(&all)), TABLE_HEADER_SIZE);
    for (uint32_t best_offset = 0; cursor_left(&blocks);) {
        uint32_t file = cursor_u32(&blocks);
        uint64_t count = cursor_u32(&blocks);
        struct bytes rows = cursor_bytes(&blocks, cursor_u32(&blocks) - BLOCK_HEADER_SIZE);
        struct pair row;
        rows = bytes_slice(rows, 0, count * sizeof row);
        // A function that begins with an inlined call has no row there, and its first stands in.
        if (best.file == NO_FILE && rows.size >= sizeof row)
            best = (struct source_line){file, line_number(pair_at(rows, 0).value)};
        if (find_pair(rows, address - table->start, &row) && row.key >= best_offset) {
            best_offset = row.key;
            best = (struct source_line){file, line_number(row.value)};
        }
    }
    return best;
}

struct source_line subsections_inlinee(const struct subsections *subsections, uint32_t id) {
    struct source_line found = {NO_FILE};
    size_t offset = map_get(&subsections->inlinees, id);
    if (offset)
        memcpy(&found, subsections->all.data + offset, sizeof found);
    return found;
}

const char *subsections_file(const struct subsections *subsections, struct pdb_index *index,
                             uint32_t file) {
    struct cursor entry = cursor_at(subsections->files, file);
    uint32_t name = cursor_u32(&entry);
    return entry.failed ? NULL : pdb_string(index, name);
}

// Below its top bit, the id has 11 bits for a list of imports and 20 for a place in that list.
const char *subsections_import(const struct subsections *subsections, struct pdb_index *index,
                               uint32_t id, uint32_t *local_id) {
    struct cursor lists = cursor_at(subsections->imports, 0), ids;
    uint32_t name, skipped = 0;
    do {
        name = cursor_u32(&lists);
        ids = cursor_at(cursor_bytes(&lists, cursor_u32(&lists) * UINT64_C(4)),
                        (id & 0xfffff) * UINT64_C(4));
    } while (skipped++ < (id >> 20 & 0x7ff) && !lists.failed);
    *local_id = cursor_u32(&ids);
    return ids.failed ? NULL : pdb_string(index, name);
}

uint32_t subsections_export(const struct subsections *subsections, uint32_t local_id) {
    struct pair found;
    return find_pair(subsections->exports, local_id, &found) && found.key == local_id ? found.value
                                                                                      : 0;
}
