// What the rest of the program needs to know about a processor architecture. Each has one file.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "model/syscall.h"

// The code that a signal handler returns to. A list of these ends with a size of 0.
struct signal_return {
    const char *code;
    uint8_t size;
    uint8_t pc;       // an instruction's offset in the code
    uint16_t context; // at that instruction, the saved registers' offset from sp
};

// Registers go by their DWARF numbers.
struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint8_t link;          // where a call leaves its return address; 0 if it pushes it
    uint8_t red_zone;      // bytes below sp that a function may still use
    bool signs_returns;    // a return address may hold a signature in its top bits
    uint64_t callee_saved; // one bit for each register that a call preserves
    const char *const *register_names;
    // Places, in words, among the registers of a core file's NT_PRSTATUS.
    struct {
        const uint8_t *slots;              // of each register
        uint8_t syscall_slot, result_slot; // of the number of the call under way, and of its result
        // Where the kernel forgets a call that it means to restart, and puts the thread back on
        // this instruction, with the call's number in the register of `syscall_slot`.
        uint32_t rewound_to;
    } core;
    // Whether `code`, of at most CALL_SIZE_MAX bytes, ends with a call instruction.
    bool (*ends_with_call)(struct bytes code);

    uint8_t syscall_arguments[6];
    const struct call_number *calls;
    const struct signal_return *signal_returns;
    const uint8_t *signal_slots; // for each register, its word among those saved for a handler
};

enum { CALL_SIZE_MAX = 7 };

extern const struct arch arch_arm64, arch_i386, arch_x86_64;

// NULL if it is not supported.
const struct arch *arch_named(const char *name);
const struct arch *arch_of_elf(uint16_t machine, size_t word_size);
// The same from the start of an ELF file. The error names the architecture.
const struct arch *arch_of_elf_header(struct bytes header, struct error *error);

enum call arch_call(const struct arch *arch, int32_t number, uint64_t first_argument);
// The kernel's AUDIT_ARCH_* value, by which libseccomp knows it too.
uint32_t arch_audit_id(const struct arch *arch);

// How far a call moves sp.
static inline int arch_call_push(const struct arch *arch) {
    return arch->link ? 0 : arch->word_size;
}

// Both x86 architectures encode calls alike.
bool x86_ends_with_call(struct bytes code);
