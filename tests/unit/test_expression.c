#include "tests/unit/seeded.h"

#include <dwarf.h>

#include "cfi/expression.h"

static const uint64_t words[] = {0x1122334455667788, 42};

static enum cfi_result evaluate(struct bytes code, uint64_t *value) {
    struct registers registers = {0};
    registers_set(&registers, 7, 0x1000);
    struct memory memory = {{0x1000, {(const uint8_t *)words, sizeof words}}};
    return cfi_evaluate(code, &(struct cfi_context){&registers, &memory, 0x500, 8}, NULL, value);
}

#define CODE(...)                                                  \
    (struct bytes) {                                               \
        (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}) \
    }
#define GIVES(expected, ...)                                           \
    do {                                                               \
        uint64_t value;                                                \
        assert_int_equal(evaluate(CODE(__VA_ARGS__), &value), CFI_OK); \
        assert_int_equal(value, expected);                             \
    } while (0)
#define FAILS(expected, ...) assert_int_equal(evaluate(CODE(__VA_ARGS__), &(uint64_t){0}), expected)

TEST(operands_registers_and_memory) {
    GIVES(-2, DW_OP_const1s, 0xfe);
    GIVES(0xfffe, DW_OP_const2u, 0xfe, 0xff);
    GIVES(-129, DW_OP_consts, 0xff, 0x7e);
    GIVES(0x501, DW_OP_addr, 1, 0, 0, 0, 0, 0, 0, 0);
    GIVES(0xff8, DW_OP_bregx, 7, 0x78);
    GIVES(42, DW_OP_breg7, 8, DW_OP_deref);
    GIVES(0x7788, DW_OP_breg7, 0, DW_OP_deref_size, 2);
    FAILS(CFI_UNKNOWN_REGISTER, DW_OP_breg6, 0);
    FAILS(CFI_UNREADABLE, DW_OP_breg7, 9, DW_OP_deref);
}

TEST(stack_and_control) {
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2);
    GIVES(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
    GIVES(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_swap);
    GIVES(1, DW_OP_lit1, DW_OP_lit2, DW_OP_over);
    GIVES(0, DW_OP_lit9, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff);
    FAILS(CFI_DAMAGED, DW_OP_skip, 0xfd, 0xff); // without end
    FAILS(CFI_DAMAGED, DW_OP_lit1, DW_OP_dup, DW_OP_skip, 0xfc, 0xff);
    FAILS(CFI_DAMAGED, DW_OP_lit1, DW_OP_lit0, DW_OP_div);
    FAILS(CFI_DAMAGED, DW_OP_lit1, DW_OP_plus);
    FAILS(CFI_DAMAGED, DW_OP_const4u, 1);
}

TEST(arithmetic_agrees_with_c) {
    for (size_t i = 0; i < 5000; i++) {
        int64_t a = (int64_t)any_number() >> (1 + number_below(63));
        int64_t b = (int64_t)any_number() >> (i % 2 ? 58 : 1) ?: 1;
        uint64_t x = (uint64_t)a, y = (uint64_t)b, value;
        const uint64_t cases[][2] = {{DW_OP_plus, x + y},
                                     {DW_OP_minus, x - y},
                                     {DW_OP_mul, x * y},
                                     {DW_OP_div, a / b},
                                     {DW_OP_mod, x % y},
                                     {DW_OP_and, x & y},
                                     {DW_OP_or, x | y},
                                     {DW_OP_xor, x ^ y},
                                     {DW_OP_lt, a < b},
                                     {DW_OP_le, a <= b},
                                     {DW_OP_gt, a > b},
                                     {DW_OP_ge, a >= b},
                                     {DW_OP_eq, a == b},
                                     {DW_OP_ne, a != b},
                                     {DW_OP_neg, -y},
                                     {DW_OP_not, ~y},
                                     {DW_OP_abs, b < 0 ? -y : y},
                                     {DW_OP_shl, y < 64 ? x << y : 0},
                                     {DW_OP_shr, y < 64 ? x >> y : 0},
                                     {DW_OP_shra, a >> MIN(y, 63)}};
        uint8_t code[19] = {[0] = DW_OP_const8s, [9] = DW_OP_const8s};
        memcpy(code + 1, &a, sizeof a);
        memcpy(code + 10, &b, sizeof b);
        for (size_t j = 0; j < COUNT_OF(cases); j++) {
            code[18] = (uint8_t)cases[j][0];
            assert_int_equal(evaluate((struct bytes){code, sizeof code}, &value), CFI_OK);
            assert_int_equal(value, cases[j][1]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_registers_and_memory),
        cmocka_unit_test(stack_and_control),
        cmocka_unit_test(arithmetic_agrees_with_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
