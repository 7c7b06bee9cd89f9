// A PE file: its sections, symbols, exports and unwind information.
#include "fuzz.h"
#include "pe/symbols.h"
#include "pe/unwind.h"

static void use_address(const struct pe_file *pe, const struct pe_symbols *symbols,
                        uint64_t address) {
    struct cfi_row row;
    if (pe_row_at(pe, address, address % 8 == 5, &row) != PE_ROW_DAMAGED)
        use_row(&arch_x86_64, &row);
    use_text(pe_symbols_find(symbols, address));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pe_file *pe = pe_open((struct bytes){exact_copy(data, size), size}, false, NULL);
    if (!pe)
        return 0;
    use_text(pe->pdb_path);
    vec_each (section, &pe->image->sections)
        use_text(section->name);
    struct pe_symbols *symbols = pe_symbols_new(pe);
    for (size_t i = 0; i < MIN(pe_function_count(pe), 32); i++) {
        struct pe_function function = pe_function_numbered(pe, i);
        for (uint64_t offset = 0; offset < 6; offset++) {
            use_address(pe, symbols, function.start + 3 * offset);
            use_address(pe, symbols, function.end - offset);
        }
    }
    use_address(pe, symbols, 0x1020);
    pe_symbols_free(symbols);
    image_free(pe->image);
    pe_free(pe);
    return 0;
}
