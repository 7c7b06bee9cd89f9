// Frame sizes from hand-assembled code, for the cases that real programs seldom show.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // base/error.h has its own

#include "code/analysis.h"
#include "code/sets/x86.h"

enum { BASE = 0x10000, UNKNOWN = -1 };

#define UNUSED_STATE void **state __attribute__((unused))

// A program of one segment. If it is marked, a symbol covers all of it.
struct sample {
    struct image image;
    struct segment segment;
    struct section sections[2];
    Elf64_Sym entries[2];
    struct symbol_table *symbols;
    struct code_analysis *analysis;
};

static void sample_open(struct sample *sample, struct bytes code, bool is_marked) {
    *sample = (struct sample){
        .image = {.file = code,
                  .arch = &arch_x86_64,
                  .type = ET_EXEC,
                  .entry = BASE,
                  .segments = {&sample->segment, 1},
                  .sections = {sample->sections, is_marked ? 2 : 0}},
        .segment = {PT_LOAD, PF_X, BASE, 0, code.size, code.size},
        .sections = {{"", SHT_SYMTAB, 1,
                      .data = {(uint8_t *)sample->entries, 2 * sizeof(Elf64_Sym)}},
                     {"", SHT_STRTAB, .data = {(const uint8_t *)"\0f", 3}}},
        .entries[1] = {1, STT_FUNC, .st_shndx = 1, .st_value = BASE, .st_size = code.size}};
    sample->symbols = symbol_table_new(&sample->image, 0);
    sample->analysis = code_analysis_new(&sample->image, NULL, sample->symbols);
}

static void sample_close(struct sample *sample) {
    code_analysis_free(sample->analysis);
    symbol_table_free(sample->symbols);
}

struct answer {
    bool has_row;
    struct cfi_row row;
    int64_t frame_pointer; // or UNKNOWN
};

enum { MARKED = 1, AFTER_CALL = 2 };

static struct answer ask(const char *code, size_t size, size_t offset, int flags) {
    struct sample sample;
    struct answer answer = {.frame_pointer = UNKNOWN};
    sample_open(&sample, (struct bytes){(const uint8_t *)code, size}, flags & MARKED);
    answer.has_row = code_find_row(sample.analysis, BASE + offset, flags & AFTER_CALL, &answer.row);
    code_frame_pointer_offset(sample.analysis, BASE + offset, flags & AFTER_CALL,
                              &answer.frame_pointer);
    sample_close(&sample);
    return answer;
}

// Asks about the address between two pieces of code.
#define ASK(before, after, flags) \
    ask(before after, sizeof(before after) - 1, sizeof(before) - 1, flags)

#define ENTER "\x55\x48\x89\xe5" // push %rbp; mov %rsp,%rbp
#define LEAVE "\xc9\xc3"         // leave; ret
#define GROW(size) "\x48\x83\xec" size
#define CALL "\xff\xd0" // call *%rax
#define SYSCALL "\x0f\x05"
#define PUSH_RAX "\x50"
#define PUSH_RBX "\x53"
#define POP_RBX "\x5b"
#define RET "\xc3"

static void assert_cfa(struct answer answer, unsigned base, int64_t offset) {
    assert_true(answer.has_row);
    assert_int_equal(answer.row.cfa.base, base);
    assert_int_equal(answer.row.cfa.offset, offset);
}

static void assert_saved(struct answer answer, unsigned number, int64_t offset) {
    assert_int_equal(answer.row.registers[number].kind, RULE_AT_CFA_OFFSET);
    assert_int_equal(answer.row.registers[number].offset, offset);
}

static void fixed_frame(UNUSED_STATE) {
    struct answer answer = ASK(ENTER PUSH_RBX GROW("\x18") CALL, LEAVE, MARKED | AFTER_CALL);
    assert_int_equal(answer.frame_pointer, 32);
    assert_cfa(answer, RSP, 48);
    assert_saved(answer, RIP, -8);
    assert_saved(answer, RBP, -16);
    assert_saved(answer, RBX, -24);
    assert_int_equal(answer.row.registers[R12].kind, RULE_SAME_VALUE);
}

static void dynamic_frames_need_the_frame_pointer(UNUSED_STATE) {
    struct answer answers[] = {
        ASK(ENTER "\x48\x29\xfc" CALL, LEAVE, MARKED | AFTER_CALL),     // sub %rdi,%rsp
        ASK(ENTER "\x48\x83\xe4\xc0" CALL, LEAVE, MARKED | AFTER_CALL), // and $-64,%rsp
        // An alloca of a constant size, on one of two paths.
        ASK(ENTER "\x74\x06" GROW("\x40") CALL CALL, LEAVE, MARKED | AFTER_CALL),
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        assert_int_equal(answers[i].frame_pointer, UNKNOWN);
        assert_cfa(answers[i], RBP, 16);
    }
}

static void a_call_that_never_returns_gives_way(UNUSED_STATE) {
    struct answer answer =
        ASK(ENTER "\x74\x04" PUSH_RAX PUSH_RAX CALL CALL, LEAVE, MARKED | AFTER_CALL);
    assert_int_equal(answer.frame_pointer, 0);
}

static void paths_that_disagree_give_no_answer(UNUSED_STATE) {
    assert_false(ASK("\x74\x01" PUSH_RAX CALL, "\xeb\xfe", MARKED | AFTER_CALL).has_row);
    assert_false(ASK(SYSCALL, "\x74\x01" POP_RBX RET, 0).has_row);
}

static void a_lost_register_is_undefined(UNUSED_STATE) {
    struct answer answer = ASK("\x31\xdb" SYSCALL, RET, MARKED); // xor %ebx,%ebx
    assert_int_equal(answer.row.registers[RBX].kind, RULE_UNDEFINED);
}

static void the_next_function_is_not_this_one(UNUSED_STATE) {
    // Nothing shows where this function begins, and its call is the last thing in it.
    assert_false(
        ASK("\x0f\x0b\x74\x00" PUSH_RBX PUSH_RBX CALL, PUSH_RBX CALL POP_RBX RET, AFTER_CALL)
            .has_row);
}

static void a_worker_loop_is_found_from_its_entry(UNUSED_STATE) {
    assert_cfa(ASK(PUSH_RBX GROW("\x20") CALL, "\xeb\xfc", AFTER_CALL), RSP, 48);
}

static void a_return_address_must_follow_a_call(UNUSED_STATE) {
    assert_false(ASK(ENTER GROW("\x10"), LEAVE, MARKED | AFTER_CALL).has_row);
}

static void vfork_keeps_its_return_address_in_a_register(UNUSED_STATE) {
    struct answer answer = ASK("\x5a" SYSCALL, "\x52" RET, MARKED); // pop %rdx ... push %rdx
    assert_cfa(answer, RSP, 0);
    assert_int_equal(answer.row.registers[RIP].kind, RULE_REGISTER);
    assert_int_equal(answer.row.registers[RIP].base, RDX);
}

static void a_signal_trampoline_restores_everything(UNUSED_STATE) {
    struct answer answer = ASK("\x90", "\x48\xc7\xc0\x0f\0\0\0" SYSCALL, AFTER_CALL);
    assert_true(answer.has_row && answer.row.is_signal_frame);
    assert_saved(answer, RSP, 160);
    assert_saved(answer, RIP, 168);
}

// Pure noise soon stops decoding, so most of this is made of the instructions that matter.
static size_t make_garbage(uint8_t *code, size_t size, unsigned *seed) {
    static const char *const pieces[] = {
        ENTER,          LEAVE,          "\x48\x83\xec", CALL,
        SYSCALL,        PUSH_RBX,       POP_RBX,        RET,
        "\x74",         "\x75",         "\xeb",         "\xe8",
        "\xff\xe0",     "\x48\x8d\x05", "\x48\x01\xd0", "\x48\x39\xc4",
        "\x48\x83\xe4", "\x48\x81\xec", "\x5c"};
    size_t used = 0;
    while (used + 8 < size) {
        const char *piece = pieces[(size_t)rand_r(seed) % COUNT_OF(pieces)];
        if (rand_r(seed) % 8)
            used = (size_t)((uint8_t *)mempcpy(code + used, piece, strlen(piece)) - code);
        if (rand_r(seed) % 3 == 0)
            code[used++] = (uint8_t)rand_r(seed);
        if (rand_r(seed) % 8 == 0)
            used = (size_t)((uint8_t *)mempcpy(code + used, "\0\0\0", 3) - code);
    }
    return used;
}

static void garbage_is_survived(UNUSED_STATE) {
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint8_t code[256];
        size_t size = make_garbage(code, 16 + (size_t)rand_r(&seed) % (sizeof code - 16), &seed);
        // An exact copy, so that a sanitizer sees any read past the end.
        uint8_t *copy = memcpy(NEW_ARRAY(uint8_t, size), code, size);
        struct sample sample;
        sample_open(&sample, (struct bytes){copy, size}, round % 2);
        for (uint64_t pc = BASE - 1; pc <= BASE + size + 1; pc++) {
            struct cfi_row row;
            int64_t offset;
            if (code_find_row(sample.analysis, pc, rand_r(&seed) % 2, &row))
                assert_true((row.cfa.kind == RULE_REGISTER || row.cfa.kind == RULE_AT_REGISTER) &&
                            row.cfa.base < RIP);
            code_frame_pointer_offset(sample.analysis, pc, false, &offset);
        }
        sample_close(&sample);
        free(copy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_frame),
        cmocka_unit_test(dynamic_frames_need_the_frame_pointer),
        cmocka_unit_test(a_call_that_never_returns_gives_way),
        cmocka_unit_test(paths_that_disagree_give_no_answer),
        cmocka_unit_test(a_lost_register_is_undefined),
        cmocka_unit_test(the_next_function_is_not_this_one),
        cmocka_unit_test(a_worker_loop_is_found_from_its_entry),
        cmocka_unit_test(a_return_address_must_follow_a_call),
        cmocka_unit_test(vfork_keeps_its_return_address_in_a_register),
        cmocka_unit_test(a_signal_trampoline_restores_everything),
        cmocka_unit_test(garbage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
