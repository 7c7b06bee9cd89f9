// What is known of the registers at one instruction, in terms of their values where the analysis
// began: at a function's entry, or at the pc itself.
#pragma once

#include "code/program.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_CONSTANT, // offset
    VALUE_INITIAL,  // register `base` as it first was, plus offset
    VALUE_ALIGNED,  // sp as it was after the last realignment, plus offset
    VALUE_LOADED,   // the word that was first at such an initial address
    VALUE_CASE,     // something looked up in, or added to, the table at address `offset`
};

struct value {
    uint16_t kind; // enum value_kind
    uint16_t base;
    int32_t offset;
};

struct state {
    struct value registers[REGISTER_MAX];
    // Where each callee-saved register has been put aside, and the value that it had then.
    // sp's own entry is for a realigned frame's pointer back to its arguments.
    struct save {
        struct value address, content;
    } saves[REGISTER_MAX];
    bool has_pushed; // the last change to sp was a push
};

static inline struct value value_initial(unsigned number) {
    return (struct value){VALUE_INITIAL, (uint16_t)number, 0};
}

static inline bool value_equal(struct value a, struct value b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

// Whether the two are addresses whose difference is that of their offsets.
static inline bool value_comparable(struct value a, struct value b) {
    return (a.kind == VALUE_INITIAL || a.kind == VALUE_ALIGNED) && a.kind == b.kind &&
           a.base == b.base;
}

static inline bool value_is_from(struct value value, unsigned number) {
    return value_comparable(value, value_initial(number));
}

struct value value_add(struct value value, int64_t amount);

void state_init(struct state *state, const struct arch *arch);
// Runs one instruction; a call is run to its return. False for a system call that never returns.
bool state_step(struct state *state, const struct program *program,
                const struct instruction *instruction);
// Keeps only what `other` agrees with. True if that changed anything.
bool state_merge(struct state *state, const struct arch *arch, const struct state *other);

// A stack-probe loop lowers sp a page at a time until it equals a limit. If `branch` closes such a
// loop, this moves `state` to the loop's exit and returns true.
bool state_leave_probe_loop(struct state *state, const struct arch *arch,
                            const struct instruction *compare, const struct instruction *branch);
