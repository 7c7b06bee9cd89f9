// What the rest of the program needs to know about a processor architecture.
#pragma once

#include "base/cursor.h"

// Registers go by their DWARF numbers.
struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint8_t red_zone;      // bytes below sp that a function may still use
    uint64_t callee_saved; // one bit for each register that a call preserves
    uint8_t syscall_arguments[6];
    const char *const *register_names;
    // Places, in words, among the registers of a core file's NT_PRSTATUS.
    struct {
        const uint8_t *slots;              // of each register
        uint8_t syscall_slot, result_slot; // of the number of the call under way, and of its result
    } core;
    // Whether `code`, of at most CALL_SIZE_MAX bytes, ends with a call instruction.
    bool (*ends_with_call)(struct bytes code);
};

enum { CALL_SIZE_MAX = 7 };

extern const struct arch arch_x86_64;

// NULL if it is not supported.
const struct arch *arch_named(const char *name);
const struct arch *arch_of_elf(uint16_t machine, size_t word_size);
