// Go's pc-value tables, which give one number for each run of a function's instructions.
#pragma once

#include "base/cursor.h"

// `value` holds from offset `start` in the function up to `end`.
struct go_run {
    struct cursor cursor;
    uint64_t start, end;
    int32_t value;
    uint8_t quantum;
};

// Before the first run.
static inline struct go_run go_runs(struct bytes table, uint8_t quantum) {
    return (struct go_run){.cursor = cursor_at(table, 0), .value = -1, .quantum = quantum};
}

// False after the last run, and then `cursor.failed` says whether the table is cut short.
bool go_run_next(struct go_run *run);

// The value at `offset` in a function of at most `size` bytes. False if the table does not cover
// it, or runs past the function, which only a damaged one does.
bool go_value_at(struct go_run run, uint64_t size, uint64_t offset, int32_t *value);
