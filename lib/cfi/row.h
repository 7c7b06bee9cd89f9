// Runs an FDE's instructions to get its rows: how to find the caller's registers at each address.
#pragma once

#include "cfi/entry.h"
#include "model/registers.h"

enum rule_kind {
    RULE_UNSPECIFIED, // the ABI decides
    RULE_UNDEFINED,
    RULE_SAME_VALUE,
    RULE_AT_CFA_OFFSET, // saved at CFA + offset
    RULE_CFA_OFFSET,    // equal to CFA + offset
    RULE_REGISTER,      // equal to register `base` + offset
    RULE_AT_REGISTER,   // saved at register `base` + offset; only code analysis makes these
    RULE_AT_EXPRESSION, // saved at the address that the expression gives
    RULE_EXPRESSION,    // equal to what the expression gives
};

struct cfi_rule {
    uint8_t kind; // enum rule_kind
    uint8_t base;
    uint32_t expression_size;
    int64_t offset;
    const uint8_t *expression; // inside the section
};

struct cfi_row {
    uint64_t start, end;
    struct cfi_rule cfa;                     // RULE_REGISTER or RULE_EXPRESSION
    struct cfi_rule registers[REGISTER_MAX]; // rules for other registers are dropped
    uint64_t arguments_size; // pushed for a call, and dropped on the way to a landing pad
    uint8_t return_register;
    bool is_signal_frame;
};

// Calls `visit` for each row in order, until it returns false. False if the FDE is damaged.
bool cfi_each_row(const struct fde *fde, bool (*visit)(void *context, const struct cfi_row *row),
                  void *context);

// The row for `address`, which the FDE covers. False if the FDE is damaged.
bool cfi_row_at(const struct fde *fde, uint64_t address, struct cfi_row *row);
