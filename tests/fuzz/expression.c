// A DWARF expression, as CFI may hold one.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct registers registers = made_up_registers();
    struct cfi_context context = {&registers, &(struct memory){.read = read_made_up}, 0x400000, 8};
    uint64_t cfa = 0x7000, value;
    cfi_evaluate((struct bytes){data, size}, &context, &cfa, &value);
    context.word_size = 4;
    cfi_evaluate((struct bytes){data, size}, &context, NULL, &value);
    return 0;
}
