#include "pdb/annotations.h"

enum {
    END,
    SET_OFFSET,
    SET_PIECE,
    ADD_OFFSET,
    SET_LENGTH,
    SET_FILE,
    ADD_LINE,
    ADD_OFFSET_AND_LINE = 11,
    SET_LENGTH_AND_ADD_OFFSET,
    LAST_OPCODE, // this one, and those left out above, are about columns and kinds of statement
};

// One, two or four bytes, the highest first. The top bits say which.
static uint32_t take_number(struct cursor *cursor) {
    uint32_t value = cursor_u8(cursor);
    int more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    if (value >= 0xe0)
        cursor_fail(cursor);
    for (value &= more ? 0x3f : 0x7f; more; more--)
        value = value << 8 | cursor_u8(cursor);
    return value;
}

// The sign is the lowest bit.
static uint32_t signed_step(uint32_t value) {
    return value & 1 ? -(value >> 1) : value >> 1;
}

static void end_range(struct annotations *run, uint64_t end) {
    if (run->is_open) {
        run->open.end = MIN(end, run->size);
        run->ready[run->ready_count++] = run->open;
    }
    run->is_open = false;
}

// A range that is given no length ends where the next one starts.
static void begin_range(struct annotations *run, uint32_t advance) {
    run->state.start += advance;
    end_range(run, run->state.start);
    run->open = run->state;
    run->is_open = !run->is_elsewhere;
}

static void run_one(struct annotations *run, uint32_t opcode) {
    uint32_t operand = take_number(&run->program);
    switch (opcode) {
    case SET_OFFSET:
        run->state.start = operand;
        break;
    case SET_PIECE:
        run->is_open = false;
        run->is_elsewhere = operand;
        break;
    case ADD_OFFSET:
        return begin_range(run, operand);
    case SET_LENGTH:
        run->state.start += operand;
        return end_range(run, run->state.start);
    case SET_FILE:
        run->state.file = operand;
        break;
    case ADD_LINE:
        run->state.line += signed_step(operand);
        break;
    case ADD_OFFSET_AND_LINE:
        run->state.line += signed_step(operand >> 4);
        return begin_range(run, operand & 15);
    case SET_LENGTH_AND_ADD_OFFSET: // unlike SET_LENGTH, it leaves the offset at the range's start
        begin_range(run, take_number(&run->program));
        return end_range(run, run->state.start + operand);
    default:
        if (opcode > LAST_OPCODE)
            cursor_fail(&run->program);
    }
}

bool annotations_next(struct annotations *run, struct annotated_range *range) {
    while (!run->ready_count && cursor_left(&run->program)) {
        uint32_t opcode = take_number(&run->program);
        if (opcode == END)
            cursor_rest(&run->program);
        else
            run_one(run, opcode);
    }
    if (!run->ready_count || run->program.failed)
        return false;
    *range = run->ready[0];
    run->ready[0] = run->ready[1];
    run->ready_count--;
    return true;
}
