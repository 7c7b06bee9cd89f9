#include "go/machine.h"
#include "model/arch_x86_64.h"

enum { WORD = 8, CALL_OPCODE = 0xe8, CALL_SIZE = 5 };
enum { CONTEXT_REGISTERS = 40 }; // where they are in the kernel's ucontext
// In Go 1.8 crosscall2 makes a frame that the table does not show.
enum { OLD_CROSSCALL_SIZE = 0x58, OLD_CROSSCALL_RBP = 0x20 };

static uint64_t relative_at(struct bytes code, uint64_t address, size_t offset) {
    return address + offset + 4 + (uint64_t)(int32_t)bytes_number(code, offset, 4);
}

uint64_t go_x86_call_target(struct bytes code, uint64_t address) {
    return code.size >= CALL_SIZE && *code.data == CALL_OPCODE ? relative_at(code, address, 1) : 0;
}

// Every four bytes are tried as an offset from the next instruction.
static void find_addresses(struct bytes code, uint64_t address,
                           void (*found)(void *context, uint64_t address), void *context) {
    for (size_t at = 0; at + 4 <= code.size; at++)
        found(context, relative_at(code, address, at));
}

// Which register it is depends on the function and the version. rbp comes last, since newer
// prologues set it anyway.
static bool find_saved_sp(struct bytes code, uint64_t *offset, uint8_t *copy) {
    static const struct {
        uint8_t move[3], copy;
    } moves[] = {{{0x49, 0x89, 0xe4}, R12}, {{0x48, 0x89, 0xe3}, RBX}, {{0x48, 0x89, 0xe5}, RBP}};
    for (size_t i = 0; i < COUNT_OF(moves) && code.size; i++) {
        const uint8_t *move = memmem(code.data, code.size, moves[i].move, sizeof moves[i].move);
        if (move) {
            *offset = (uint64_t)(move - code.data);
            *copy = moves[i].copy;
            return true;
        }
    }
    return false;
}

static void describe(const struct go_layout *layout, uint8_t base, uint32_t size,
                     struct go_rule *rule, struct cfi_row *row) {
    bool is_undeclared = rule->role == GO_ROLE_FROM_C && !size;
    size = is_undeclared ? OLD_CROSSCALL_SIZE : size;
    go_row_start(row, &arch_x86_64, base, size + WORD);
    go_row_save(row, RIP, size);
    rule->fp_offset = (int32_t)size - WORD;
    rule->depth_offset = layout->cgo.depth;
    rule->g_offset = rule->depth_offset + WORD;
    if (rule->role == GO_ROLE_SIGNAL_RETURN)
        go_row_save_context(row, &arch_x86_64, CONTEXT_REGISTERS);
    if (rule->role == GO_ROLE_CALLBACK_BODY && size)
        go_row_save(row, RBP, rule->fp_offset);
    if (rule->role == GO_ROLE_CALLBACK_BODY && !size)
        row->registers[RBP].kind = RULE_SAME_VALUE;
    if (rule->role == GO_ROLE_FROM_C) {
        go_row_save(row, RBP, is_undeclared ? OLD_CROSSCALL_RBP : rule->fp_offset);
        go_row_save(row, RBX, layout->cgo.rbx);
        for (size_t i = R12; i <= R15; i++)
            go_row_save(row, i, layout->cgo.r12 + WORD * (int64_t)(i - R12));
    }
}

const struct go_machine go_machine_x86_64 = {
    &arch_x86_64, CALL_SIZE, go_x86_call_target, find_addresses, find_saved_sp, describe,
};
