// 32-bit code is described as if it were 64-bit. These convert on the way in and out, and know the
// sequences that only 32-bit code has.
#include "code/sets/x86.h"

enum { CALL_SIZE = 5, PUSH_CONSTANT = 0x68, OPERAND_SIZE_PREFIX = 0x66 };

// i386 numbers its registers in the order of their encodings.
static uint8_t narrow_number(unsigned number) {
    static const uint8_t numbers[] = {[RAX] = 0, [RCX] = 1, [RDX] = 2, [RBX] = 3, [RSP] = 4,
                                      [RBP] = 5, [RSI] = 6, [RDI] = 7, [RIP] = 8};
    return number <= RSP || number == RIP ? numbers[number] : NO_REGISTER;
}

uint64_t x86_offset_table(const struct image *image) {
    const struct section *table = image_section(image, ".got.plt") ?: image_section(image, ".got");
    return table ? table->address : 0;
}

// Position-independent code learns its own address by calling the next instruction, or a routine
// that only copies its return address to a register.
static void see_through_call(const struct image *image, struct instruction *call) {
    struct cursor callee = cursor_at(image_bytes_at(image, call->target), 0);
    uint32_t code = cursor_u32(&callee);
    if (call->target == instruction_end(call))
        *call = (struct instruction){call->address, .size = call->size, .effect = EFFECT_PUSH,
                                     .to = NO_REGISTER, .from = NO_REGISTER};
    else if ((code & 0xffffc7ff) == 0xc324048b) // mov (%esp),%REG; ret
        *call = (struct instruction){call->address, .size = call->size,
                                     .clobbers = 1u << bits_of(code, 11, 3), .to = NO_REGISTER,
                                     .from = NO_REGISTER};
}

// A PLT stub finds its slot through ebx.
static void see_through_stub(const struct image *image, struct instruction *jump) {
    struct cursor next = cursor_at(image_bytes_at(image, instruction_end(jump)), 0);
    uint8_t opcode = cursor_u8(&next);
    if (jump->effect == EFFECT_LOAD && jump->from == narrow_number(RBX) && jump->size == 6 &&
        (opcode == PUSH_CONSTANT || opcode == OPERAND_SIZE_PREFIX))
        instruction_set_effect(jump, EFFECT_LOAD, jump->to, NO_REGISTER,
                               jump->value + (int64_t)x86_offset_table(image));
}

void x86_narrow(const struct image *image, struct instruction *instruction) {
    uint32_t clobbers = 0;
    for (unsigned number = 0; number <= RIP; number++)
        if (instruction->clobbers >> number & 1 && narrow_number(number) != NO_REGISTER)
            clobbers |= 1u << narrow_number(number);
    if (instruction->flow == FLOW_CALL)
        clobbers &= ~(uint32_t)arch_i386.callee_saved;
    instruction->clobbers = clobbers;
    instruction->to = narrow_number(instruction->to);
    instruction->from = narrow_number(instruction->from);
    instruction->target = (uint32_t)instruction->target;
    if (instruction->flow == FLOW_CALL && instruction->size == CALL_SIZE && instruction->target)
        see_through_call(image, instruction);
    else if (instruction->flow == FLOW_JUMP)
        see_through_stub(image, instruction);
}
