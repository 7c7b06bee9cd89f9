#include "go/machine.h"
#include "model/arch_i386.h"

enum { WORD = 4, CALL_SIZE = 5 };
enum { CONTEXT_REGISTERS = 160 }; // from sp, once a handler has returned

// Every four bytes are tried as an address, and as an offset from the end of the last call, which
// is how position-independent code learns where it is.
static void find_addresses(struct bytes code, uint64_t address,
                           void (*found)(void *context, uint64_t address), void *context) {
    uint64_t anchor = 0;
    for (size_t at = 0; at + WORD <= code.size; at++) {
        uint64_t value = bytes_number(code, at, WORD);
        found(context, value);
        found(context, (uint32_t)(anchor + value));
        // The routine that it calls is far away, and the call's last byte is then 0 or 0xff.
        uint64_t target = go_x86_call_target(bytes_slice(code, at, CALL_SIZE), address + at);
        if (target && (uint8_t)(code.data[at + WORD] + 1) <= 1)
            anchor = address + at + CALL_SIZE;
    }
}

static bool find_saved_sp(struct bytes code, uint64_t *offset, uint8_t *copy) {
    for (*copy = EBP; *copy <= ESI && code.size; ++*copy) {
        const uint8_t *move = memmem(code.data, code.size, (uint8_t[]){0x89, 0xe0 | *copy}, 2);
        if (move) {
            *offset = (uint64_t)(move - code.data);
            return true;
        }
    }
    return false;
}

static void describe(const struct go_layout *layout, uint8_t base, uint32_t size,
                     struct go_rule *rule, struct cfi_row *row) {
    static const uint8_t saved_for_c[] = {EDI, ESI, EBX, EBP};
    (void)layout;
    go_row_start(row, &arch_i386, base, size + WORD);
    go_row_save(row, EIP, size);
    rule->depth_offset = WORD;
    rule->g_offset = 2 * WORD;
    if (rule->role == GO_ROLE_SIGNAL_RETURN)
        go_row_save_context(row, &arch_i386, CONTEXT_REGISTERS);
    for (size_t i = 0; rule->role == GO_ROLE_FROM_C && i < COUNT_OF(saved_for_c); i++)
        go_row_save(row, saved_for_c[i], WORD * (int64_t)(3 + i));
}

const struct go_machine go_machine_i386 = {
    &arch_i386,    CALL_SIZE, go_x86_call_target,       find_addresses,
    find_saved_sp, describe,  .chains_callbacks = true,
};
