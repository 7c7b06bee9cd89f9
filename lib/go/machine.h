// What Go's compiler and assembly do on one architecture. Porting to another means one more of
// these.
#pragma once

#include "go/rule.h"

struct go_machine {
    const struct arch *arch;
    uint8_t call_size; // of a direct call
    // Where the direct call at the start of `code` leads; 0 if there is none.
    uint64_t (*call_target)(struct bytes code, uint64_t address);
    // Calls `found` with each address that the code seems to use. Some may be none.
    void (*find_addresses)(struct bytes code, uint64_t address,
                           void (*found)(void *context, uint64_t address), void *context);
    // Assembly that calls C or the vDSO aligns sp, or moves it to the thread's stack. It first
    // copies sp to a register that the callee preserves: this finds that instruction.
    bool (*find_saved_sp)(struct bytes code, uint64_t *offset, uint8_t *copy);
    // Fills `row`, and the offsets in a rule that has its role, for a frame of `size` bytes that
    // starts at the register `base`.
    void (*describe)(const struct go_layout *layout, uint8_t base, uint32_t size,
                     struct go_rule *rule, struct cfi_row *row);
    // With no frame pointer to lead back to the thread's stack, each callback from C keeps the sp
    // of the one before it in its first word there.
    bool chains_callbacks;
};

extern const struct go_machine go_machine_arm64, go_machine_i386, go_machine_x86_64;

// NULL if Go's stacks cannot be walked there.
const struct go_machine *go_machine_of(const struct arch *arch);

// For `describe`. Go preserves no register across a call, so a row starts with none.
void go_row_start(struct cfi_row *row, const struct arch *arch, uint8_t base, int64_t cfa_offset);
void go_row_save(struct cfi_row *row, size_t number, int64_t above_base);
// All registers, as the kernel saves them for a signal handler.
void go_row_save_context(struct cfi_row *row, const struct arch *arch, int64_t above_base);

uint64_t go_x86_call_target(struct bytes code, uint64_t address);
