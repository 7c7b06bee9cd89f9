// An instruction as the data flow sees it, and what each instruction set must supply.
#pragma once

#include "cfi/row.h"
#include "elf/image.h"

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, // to `target` or to the next instruction
    FLOW_JUMP,   // with no `target`, the effect gives the pc its value
    FLOW_CALL,   // likewise
    FLOW_RETURN, // after the effect, the return address is at sp or in the link register
    FLOW_SYSCALL,
    FLOW_TRAP, // also stands for bytes that are no instruction
};

// Registers go by their DWARF numbers. NO_REGISTER reads as zero in an address.
enum effect {
    EFFECT_NONE,
    EFFECT_PADDING,
    EFFECT_CONSTANT,        // to = value
    EFFECT_SET_SECOND_HALF, // bits 16 to 31 of `to` = value
    EFFECT_MOVE,            // to = from + value
    EFFECT_ADD,             // to += from
    EFFECT_SUBTRACT,        // to -= from
    EFFECT_ALIGN,           // rounds sp down
    EFFECT_LOAD,            // to = the word at from + value
    EFFECT_LOOKUP,          // to = some word of the array at from + value
    EFFECT_STORE,           // the word at to + value = from
    EFFECT_PUSH,            // of `from`, or with NO_REGISTER of something else
    EFFECT_POP,             // into `to`
    EFFECT_LEAVE,           // sp = fp, then pop fp
    EFFECT_COMPARE,         // `to` with `from`
};

enum { NO_REGISTER = UINT8_MAX, CALL_ALIGNMENT = 16 };

struct instruction {
    uint64_t address, target;
    int64_t value;
    uint32_t clobbers; // one bit for each register that changes in some other way
    uint8_t size;
    uint8_t flow;   // enum flow
    uint8_t effect; // enum effect
    uint8_t to, from;
    bool if_unequal; // the condition of a branch
    // A load or store may move a second register with the next word, and then move its base on.
    bool is_pair;
    uint8_t second;
    int16_t advance;
};

static inline void instruction_set_effect(struct instruction *out, enum effect effect, uint8_t to,
                                          uint8_t from, int64_t value) {
    out->effect = effect;
    out->to = to;
    out->from = from;
    out->value = value;
}

static inline uint64_t instruction_end(const struct instruction *instruction) {
    return instruction->address + instruction->size;
}

static inline bool instruction_continues(const struct instruction *instruction) {
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_RETURN &&
           instruction->flow != FLOW_TRAP;
}

// Whether a jump or call goes through the pointer at the fixed address `value`, as to an import.
static inline bool instruction_uses_slot(const struct instruction *instruction) {
    return instruction->effect == EFFECT_LOAD && instruction->from == NO_REGISTER;
}

typedef void reference_visitor(void *context, uint64_t address);

struct instruction_set {
    const struct arch *arch;
    uint8_t syscall_number, syscall_result; // the registers that hold them
    // False if there is no decoder on this machine. It comes before any other call.
    bool (*load)(void);
    // An address that holds no code gives a trap.
    void (*decode)(const struct image *image, uint64_t address, struct instruction *instruction);
    bool (*is_final_syscall)(int64_t number);
    // Whether `pc` is in the code that a new process or thread starts with, which has no caller.
    bool (*is_outermost)(const struct image *image, uint64_t pc, bool is_return_address);
    // The function that the code at the ELF entry point calls, or 0.
    uint64_t (*first_callee)(const struct image *image);
    // Whether `pc` is between a clone and the branch that parts the new thread from its parent.
    bool (*follows_clone)(const struct image *image, uint64_t pc);
    // Visits what `code` seems to call or take the address of. It does not decode, so it is fast
    // and sometimes mistaken.
    void (*each_reference)(const struct image *image, struct bytes code, uint64_t address,
                           reference_visitor *visit, void *context);
    // Whether the code at `address` begins as functions do. It too is fast and sometimes mistaken.
    bool (*is_prologue)(const struct image *image, uint64_t address);
};

extern const struct instruction_set instruction_set_arm64, instruction_set_i386,
    instruction_set_x86_64;

// NULL if that architecture's code cannot be analysed.
const struct instruction_set *instruction_set_of(const struct arch *arch);
