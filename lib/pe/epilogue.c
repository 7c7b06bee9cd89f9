#include "pe/epilogue.h"

enum {
    REX_W = 8,
    REX_B = 1,
    POP = 0x58,
    RETURN_AND_POP = 0xc2,
    RETURN = 0xc3,
    VEX = 0xc5,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    BOUND = 0xf2,
    REPEAT = 0xf3,
    INDIRECT = 0xff,
};

// A jump through a table stays in the function. One that leaves has REX.W, or goes through the
// import table.
static bool is_tail_call(uint8_t rex, uint8_t operand, const struct epilogue *epilogue) {
    enum { JUMP_OPERATION = 4, RIP_RELATIVE = 0x25 };
    return (operand >> 3 & 7) == JUMP_OPERATION &&
           (rex & REX_W || operand == RIP_RELATIVE || epilogue->pop_count);
}

bool match_epilogue(struct bytes code, struct epilogue *epilogue) {
    enum { VZEROUPPER_REST = 0x77f8 };
    *epilogue = (struct epilogue){0};
    struct cursor cursor = cursor_at(code, 0);
    for (int count = 0; count < POPS_MAX; count++) {
        uint8_t opcode = cursor_u8(&cursor), rex = 0;
        if (opcode == BOUND || opcode == REPEAT)
            opcode = cursor_u8(&cursor);
        if (opcode >> 4 == 4) {
            rex = opcode;
            opcode = cursor_u8(&cursor);
        }
        if ((opcode & ~7) == POP) {
            epilogue->pops[epilogue->pop_count++] = (opcode & 7) | (rex & REX_B ? 8 : 0);
        } else if (opcode == JUMP || opcode == SHORT_JUMP) {
            epilogue->is_bare_jump = !epilogue->pop_count;
            epilogue->target = cursor_signed(&cursor, opcode == JUMP ? 4 : 1);
            epilogue->target += (int64_t)cursor.offset;
            return !cursor.failed;
        } else if (opcode != VEX || cursor_u16(&cursor) != VZEROUPPER_REST) {
            return opcode == RETURN || opcode == RETURN_AND_POP ||
                   (opcode == INDIRECT && is_tail_call(rex, cursor_u8(&cursor), epilogue));
        }
    }
    return false;
}
