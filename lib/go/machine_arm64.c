#include "go/machine.h"
#include "model/arch_arm64.h"

enum { WORD = 8, INSTRUCTION = 4, STACK_ALIGNMENT = 16 };

static uint32_t instruction_at(struct bytes code, uint64_t offset) {
    return (uint32_t)bytes_number(code, offset, INSTRUCTION);
}

static uint64_t call_target(struct bytes code, uint64_t address) {
    uint32_t word = instruction_at(code, 0);
    return word >> 26 == 0x25 ? address + (uint64_t)(bits_signed(word, 0, 26) * INSTRUCTION) : 0;
}

// adrp gives the page, and the next instruction adds the rest or loads from it. After an addition
// the words that follow may be used as well.
static void find_addresses(struct bytes code, uint64_t address,
                           void (*found)(void *context, uint64_t address), void *context) {
    for (size_t at = 0; at + 2 * INSTRUCTION <= code.size; at += INSTRUCTION) {
        uint32_t first = instruction_at(code, at), second = instruction_at(code, at + INSTRUCTION);
        if ((first & 0x9f000000) != 0x90000000)
            continue;
        uint64_t pages = (uint64_t)bits_signed(first, 5, 19) << 2 | bits_of(first, 29, 2);
        uint64_t page = ((address + at) & ~UINT64_C(0xfff)) + (pages << 12);
        uint64_t rest = bits_of(second, 10, 12);
        if ((second & 0xff800000) == 0xf9000000) // ldr or str
            found(context, page + rest * WORD);
        for (uint64_t i = 0; i < 3 && (second & 0xffc00000) == 0x91000000; i++) // add
            found(context, page + rest + i * WORD);
    }
}

static bool find_saved_sp(struct bytes code, uint64_t *offset, uint8_t *copy) {
    for (*offset = 0; *offset < code.size; *offset += INSTRUCTION) {
        uint32_t word = instruction_at(code, *offset);
        *copy = word & 31;
        if (word - *copy == 0x910003e0 && *copy >= X19 && *copy < X28) // mov xN, sp
            return true;
    }
    return false;
}

// A frame starts with its return address, and the caller's frame pointer is just below it. A
// function with no frame leaves both in their registers.
static void describe(const struct go_layout *layout, uint8_t base, uint32_t size,
                     struct go_rule *rule, struct cfi_row *row) {
    // A signal handler that injects a call first pushes the link register.
    bool is_injected = rule->role == GO_ROLE_INJECTED;
    go_row_start(row, &arch_arm64, base, size + (is_injected ? STACK_ALIGNMENT : 0));
    row->return_register = is_injected ? ARM64_PC : ARM64_LR;
    if (size)
        go_row_save(row, row->return_register, 0);
    else if (is_injected)
        row->registers[ARM64_PC] = (struct cfi_rule){RULE_REGISTER, ARM64_LR};
    if (is_injected)
        go_row_save(row, ARM64_LR, size);
    rule->fp_offset = -WORD;
    rule->g_offset = 0;
    rule->depth_offset = WORD;
    if (rule->role == GO_ROLE_CALLBACK_BODY && size)
        go_row_save(row, ARM64_FP, rule->fp_offset);
    if (rule->role == GO_ROLE_CALLBACK_BODY && !size)
        row->registers[ARM64_FP].kind = RULE_SAME_VALUE;
    if (rule->role == GO_ROLE_FROM_C) {
        int64_t record = (layout->since >= 19 ? 22 : 14) * WORD;
        for (size_t i = X19; i <= X28; i++)
            go_row_save(row, i, WORD * (int64_t)(4 + i - X19));
        go_row_save(row, ARM64_FP, record);
        go_row_save(row, ARM64_LR, record + WORD);
    }
}

const struct go_machine go_machine_arm64 = {
    &arch_arm64, INSTRUCTION, call_target, find_addresses, find_saved_sp, describe,
};
