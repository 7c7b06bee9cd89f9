// An ELF file: its call frame information, exception tables and symbols.
#include "cfi/lsda.h"
#include "cfi/table.h"
#include "elf/symbols.h"
#include "fuzz.h"

static bool visit(void *context, const struct cfi_row *row) {
    const struct image *image = context;
    use_row(image->arch, row);
    return true;
}

static void use_table(struct image *image, const struct symbol_table *symbols,
                      struct cfi_table *table) {
    struct fde fde, found;
    enum cfi_record record;
    for (uint64_t offset = 0; table && (record = cfi_read_record(cfi_table_section(table), &offset,
                                                                 &fde)) != RECORD_END;) {
        if (record != RECORD_FDE)
            continue;
        cfi_each_row(&fde, visit, image);
        struct cfi_row row;
        if (cfi_table_find(table, fde.end - 1, &found) && cfi_row_at(&found, fde.end - 1, &row))
            use_row(image->arch, &row);
        struct lsda_reader sites = lsda_open(image, &fde);
        for (struct lsda_site site; lsda_next(&sites, &site);)
            continue;
        struct symbol symbol;
        if (symbol_table_find(symbols, fde.start, &symbol))
            use_text(symbol.name);
    }
    cfi_table_find(table, image->entry, &found);
    cfi_table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct image *image = image_adopt(exact_copy(data, size), size, NULL);
    if (!image)
        return 0;
    struct symbol_table *symbols = symbol_table_new(image, 0);
    use_table(image, symbols, cfi_table_from_eh_frame(image));
    use_table(image, symbols, cfi_table_from_debug_frame(image));
    symbol_table_free(symbols);
    image_free(image);
    return 0;
}
