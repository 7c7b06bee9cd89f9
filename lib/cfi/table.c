#include "cfi/table.h"

#include <dwarf.h>

#include "elf/compression.h"

struct indexed_fde {
    uint64_t start, offset;
};

struct cfi_table {
    struct cfi_section section;
    void *inflated;
    // The linker's sorted pairs of (code, FDE), relative to .eh_frame_hdr.
    struct bytes pairs;
    uint64_t pairs_base;
    // Built on first use where the linker left none.
    VEC(struct indexed_fde) index;
    bool is_indexed;
};

enum { PAIR_SIZE = 8 };

static struct cfi_table *create(const struct image *image, struct bytes data, uint64_t address) {
    struct cfi_table *table = NEW(struct cfi_table);
    table->section = (struct cfi_section){data, address, image->arch->word_size, false};
    return table;
}

static struct cfi_table *from_header(const struct image *image, const struct section *eh_frame) {
    const struct segment *segment = image_segment(image, PT_GNU_EH_FRAME);
    if (!segment)
        return NULL;
    struct cfi_section header = {image_bytes_at(image, segment->address), segment->address,
                                 image->arch->word_size, false};
    struct cursor cursor = cursor_at(header.data, 0);
    uint8_t version = cursor_u8(&cursor), frame_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor), pair_encoding = cursor_u8(&cursor);
    uint64_t address = cfi_read_pointer(&header, &cursor, frame_encoding);
    if (version != 1 || cursor.failed)
        return NULL;
    bool has_section = eh_frame && eh_frame->address == address;
    struct cfi_table *table =
        create(image, has_section ? eh_frame->data : image_bytes_at(image, address), address);
    uint64_t count = cfi_read_pointer(&header, &cursor, count_encoding);
    if (pair_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count <= UINT32_MAX)
        table->pairs = cursor_bytes(&cursor, count * PAIR_SIZE);
    table->pairs_base = segment->address;
    return table;
}

struct cfi_table *cfi_table_from_eh_frame(const struct image *image) {
    const struct section *section = image_section(image, ".eh_frame");
    struct cfi_table *table = from_header(image, section);
    return table || !section ? table : create(image, section->data, section->address);
}

struct cfi_table *cfi_table_from_debug_frame(const struct image *image) {
    const struct section *section = debug_section(image, ".debug_frame");
    if (!section)
        return NULL;
    struct cfi_table *table = create(image, section->data, 0);
    table->section.is_debug_frame = true;
    if (section_is_compressed(section)) {
        size_t size = section_inflated_size(section);
        table->inflated = alloc_resize(NULL, size, 1);
        bool ok = section_inflate(section, table->inflated);
        table->section.data = (struct bytes){table->inflated, ok ? size : 0};
    }
    return table;
}

void cfi_table_free(struct cfi_table *table) {
    if (!table)
        return;
    free(table->inflated);
    vec_free(&table->index);
    free(table);
}

const struct cfi_section *cfi_table_section(const struct cfi_table *table) {
    return &table->section;
}

static bool fde_at(const struct cfi_table *table, uint64_t offset, struct fde *fde) {
    return cfi_read_record(&table->section, &offset, fde) == RECORD_FDE;
}

static uint64_t pair_member(const struct cfi_table *table, size_t pair, size_t member) {
    struct cursor cursor = cursor_at(table->pairs, pair * PAIR_SIZE + member * 4);
    return table->pairs_base + (uint64_t)cursor_signed(&cursor, 4);
}

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct indexed_fde *)a)->start, ((const struct indexed_fde *)b)->start);
}

static void build_index(struct cfi_table *table) {
    table->is_indexed = true;
    struct fde fde;
    for (uint64_t offset = 0, next = 0;; offset = next) {
        enum cfi_record record = cfi_read_record(&table->section, &next, &fde);
        if (record == RECORD_END)
            break;
        // A linker leaves the FDEs of the functions that it dropped at address zero.
        if (record == RECORD_FDE && fde.start && fde.start != fde.end)
            vec_push(&table->index, {fde.start, offset});
    }
    vec_sort(&table->index, by_start);
}

static bool find_in_index(struct cfi_table *table, uint64_t address, struct fde *fde) {
    if (!table->is_indexed)
        build_index(table);
    size_t below = COUNT_UP_TO(table->index.items, table->index.count, start, address);
    return below && fde_at(table, table->index.items[below - 1].offset, fde);
}

static bool find_in_pairs(struct cfi_table *table, uint64_t address, struct fde *fde) {
    size_t below =
        COUNT_WHILE(i, table->pairs.size / PAIR_SIZE, pair_member(table, i, 0) <= address);
    if (!below || !fde_at(table, pair_member(table, below - 1, 1) - table->section.address, fde))
        return false;
    // An FDE of length zero may hide the real one for the same address, and lld lists it alone.
    return fde->start != fde->end || find_in_index(table, address, fde);
}

bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde) {
    if (!table)
        return false;
    bool found =
        table->pairs.size ? find_in_pairs(table, address, fde) : find_in_index(table, address, fde);
    return found && address >= fde->start && address < fde->end;
}
