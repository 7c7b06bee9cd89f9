#include "go/machine.h"

const struct go_machine *go_machine_of(const struct arch *arch) {
    static const struct go_machine *const all[] = {&go_machine_x86_64, &go_machine_arm64,
                                                   &go_machine_i386};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->arch == arch)
            return all[i];
    return NULL;
}

void go_row_start(struct cfi_row *row, const struct arch *arch, uint8_t base, int64_t cfa_offset) {
    *row = (struct cfi_row){.cfa = {RULE_REGISTER, base, .offset = cfa_offset},
                            .return_register = arch->pc};
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch->callee_saved >> i & 1)
            row->registers[i].kind = RULE_UNDEFINED;
}

void go_row_save(struct cfi_row *row, size_t number, int64_t above_base) {
    row->registers[number] =
        (struct cfi_rule){RULE_AT_CFA_OFFSET, .offset = above_base - row->cfa.offset};
}

void go_row_save_context(struct cfi_row *row, const struct arch *arch, int64_t above_base) {
    row->is_signal_frame = true;
    for (size_t i = 0; i < arch->register_count; i++)
        go_row_save(row, i, above_base + arch->word_size * arch->signal_slots[i]);
}
