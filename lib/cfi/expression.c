#include "cfi/expression.h"

#include <dwarf.h>

enum { STEP_BUDGET = 10000, STACK_MAX = 64 };

struct evaluator {
    const struct cfi_context *context;
    struct cursor code;
    uint64_t stack[STACK_MAX];
    size_t depth;
    enum cfi_result result;
};

static uint64_t stop(struct evaluator *e, enum cfi_result result) {
    if (e->result == CFI_OK)
        e->result = result;
    return 0;
}

static void push(struct evaluator *e, uint64_t value) {
    if (e->depth == STACK_MAX)
        stop(e, CFI_DAMAGED);
    else
        e->stack[e->depth++] = value;
}

static uint64_t pop(struct evaluator *e) {
    return e->depth ? e->stack[--e->depth] : stop(e, CFI_DAMAGED);
}

static uint64_t peek(struct evaluator *e, size_t below_top) {
    return below_top < e->depth ? e->stack[e->depth - 1 - below_top] : stop(e, CFI_DAMAGED);
}

static uint64_t register_value(struct evaluator *e, uint64_t number) {
    const struct registers *registers = e->context->registers;
    return registers_has(registers, number) ? registers->values[number]
                                            : stop(e, CFI_UNKNOWN_REGISTER);
}

static void push_register_plus_offset(struct evaluator *e, uint64_t number) {
    push(e, register_value(e, number) + (uint64_t)cursor_sleb(&e->code));
}

static void dereference(struct evaluator *e, size_t size) {
    uint64_t address = wrap_to_word(pop(e), e->context->word_size), value = 0;
    if (!size || size > e->context->word_size)
        stop(e, CFI_DAMAGED);
    else if (e->result == CFI_OK && !memory_read_word(e->context->memory, address, size, &value))
        stop(e, CFI_UNREADABLE);
    push(e, value);
}

static void jump_if(struct evaluator *e, bool condition) {
    int64_t distance = cursor_signed(&e->code, 2);
    if (condition && !e->code.failed)
        e->code = cursor_at(e->code.bytes, e->code.offset + (uint64_t)distance);
}

// Moves the top entry below the `count - 1` others.
static void rotate(struct evaluator *e, size_t count) {
    if (e->depth < count) {
        stop(e, CFI_DAMAGED);
        return;
    }
    uint64_t *first = e->stack + e->depth - count, top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static uint64_t binary(struct evaluator *e, uint8_t operation) {
    uint64_t b = pop(e), a = pop(e);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (operation) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div: // the lowest number divided by -1 would trap
        return !b ? stop(e, CFI_DAMAGED) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        return b ? a % b : stop(e, CFI_DAMAGED);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        return stop(e, CFI_DAMAGED);
    }
}

// DW_OP_const1u to DW_OP_const8s alternate between unsigned and signed, and double in size.
static uint64_t fixed_constant(struct cursor *code, unsigned index) {
    size_t size = (size_t)1 << index / 2;
    return index % 2 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
}

static void execute(struct evaluator *e) {
    struct cursor *code = &e->code;
    uint8_t operation = cursor_u8(code);
    uint64_t value;
    switch (operation) {
    case DW_OP_nop:
        return;
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(e, operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s:
        return push(e, fixed_constant(code, operation - DW_OP_const1u));
    case DW_OP_constu:
        return push(e, cursor_uleb(code));
    case DW_OP_consts:
        return push(e, (uint64_t)cursor_sleb(code));
    case DW_OP_addr:
        return push(e, cursor_unsigned(code, e->context->word_size) + e->context->bias);
    case DW_OP_reg0 ... DW_OP_reg31:
        return push(e, register_value(e, operation - DW_OP_reg0));
    case DW_OP_regx:
        return push(e, register_value(e, cursor_uleb(code)));
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register_plus_offset(e, operation - DW_OP_breg0);
    case DW_OP_bregx:
        return push_register_plus_offset(e, cursor_uleb(code));
    case DW_OP_dup:
        return push(e, peek(e, 0));
    case DW_OP_over:
        return push(e, peek(e, 1));
    case DW_OP_pick:
        return push(e, peek(e, cursor_u8(code)));
    case DW_OP_drop:
        pop(e);
        return;
    case DW_OP_swap:
        return rotate(e, 2);
    case DW_OP_rot:
        return rotate(e, 3);
    case DW_OP_deref:
        return dereference(e, e->context->word_size);
    case DW_OP_deref_size:
        return dereference(e, cursor_u8(code));
    case DW_OP_abs:
        value = pop(e);
        return push(e, (int64_t)value < 0 ? -value : value);
    case DW_OP_neg:
        return push(e, -pop(e));
    case DW_OP_not:
        return push(e, ~pop(e));
    case DW_OP_plus_uconst:
        return push(e, pop(e) + cursor_uleb(code));
    case DW_OP_skip:
        return jump_if(e, true);
    case DW_OP_bra:
        return jump_if(e, pop(e));
    default:
        push(e, binary(e, operation));
    }
}

enum cfi_result cfi_evaluate(struct bytes expression, const struct cfi_context *context,
                             const uint64_t *cfa, uint64_t *value) {
    struct evaluator e = {.context = context, .code = cursor_at(expression, 0)};
    if (cfa)
        push(&e, *cfa);
    for (unsigned steps = 0; cursor_left(&e.code) && e.result == CFI_OK; steps++) {
        if (steps == STEP_BUDGET)
            return CFI_DAMAGED;
        execute(&e);
    }
    *value = wrap_to_word(pop(&e), context->word_size);
    return e.code.failed ? CFI_DAMAGED : e.result;
}
