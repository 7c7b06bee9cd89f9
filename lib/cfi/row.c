#include "cfi/row.h"

#include <dwarf.h>

#include "base/vec.h"

// Compilers nest DW_CFA_remember_state once or twice.
enum { REMEMBERED_MAX = 256 };

struct machine {
    const struct fde *fde;
    struct cursor code;
    struct cfi_row row, initial;
    VEC(struct cfi_row) remembered;
    uint64_t location;
};

static int64_t factored(const struct machine *machine, uint64_t value) {
    return (int64_t)(value * (uint64_t)machine->fde->cie.data_alignment);
}

// A register that is not tracked stays unknown whatever its number.
static uint8_t narrow(uint64_t number) {
    return (uint8_t)MIN(number, UINT8_MAX);
}

static void set_rule(struct machine *machine, uint64_t number, struct cfi_rule rule) {
    if (number < REGISTER_MAX)
        machine->row.registers[number] = rule;
}

static void set_offset(struct machine *machine, uint64_t number, enum rule_kind kind,
                       uint64_t units) {
    set_rule(machine, number, (struct cfi_rule){.kind = kind, .offset = factored(machine, units)});
}

static void restore(struct machine *machine, uint64_t number) {
    if (number < REGISTER_MAX)
        machine->row.registers[number] = machine->initial.registers[number];
}

static struct cfi_rule with_expression(struct cursor *code, enum rule_kind kind,
                                       struct cfi_rule rule) {
    struct bytes expression = cursor_bytes(code, cursor_uleb(code));
    rule.kind = kind;
    rule.expression = expression.data;
    rule.expression_size = (uint32_t)expression.size;
    return rule;
}

// The operations whose first operand is the register that they describe.
static void describe_register(struct machine *machine, uint8_t operation) {
    struct cursor *code = &machine->code;
    uint64_t number = cursor_uleb(code);
    struct cfi_rule rule = {0};
    switch (operation) {
    case DW_CFA_offset_extended:
        return set_offset(machine, number, RULE_AT_CFA_OFFSET, cursor_uleb(code));
    case DW_CFA_offset_extended_sf:
        return set_offset(machine, number, RULE_AT_CFA_OFFSET, (uint64_t)cursor_sleb(code));
    case DW_CFA_GNU_negative_offset_extended:
        return set_offset(machine, number, RULE_AT_CFA_OFFSET, -cursor_uleb(code));
    case DW_CFA_val_offset:
        return set_offset(machine, number, RULE_CFA_OFFSET, cursor_uleb(code));
    case DW_CFA_val_offset_sf:
        return set_offset(machine, number, RULE_CFA_OFFSET, (uint64_t)cursor_sleb(code));
    case DW_CFA_restore_extended:
        return restore(machine, number);
    case DW_CFA_undefined:
        rule.kind = RULE_UNDEFINED;
        break;
    case DW_CFA_same_value:
        rule.kind = RULE_SAME_VALUE;
        break;
    case DW_CFA_register:
        rule = (struct cfi_rule){.kind = RULE_REGISTER, .base = narrow(cursor_uleb(code))};
        break;
    case DW_CFA_expression:
        rule = with_expression(code, RULE_AT_EXPRESSION, rule);
        break;
    case DW_CFA_val_expression:
        rule = with_expression(code, RULE_EXPRESSION, rule);
        break;
    default:
        cursor_fail(code);
    }
    set_rule(machine, number, rule);
}

static void advance(struct machine *machine, uint64_t units) {
    machine->location += units * machine->fde->cie.code_alignment;
}

static void remember_state(struct machine *machine) {
    if (machine->remembered.count == REMEMBERED_MAX)
        return cursor_fail(&machine->code);
    vec_push(&machine->remembered, machine->row);
}

static void restore_state(struct machine *machine) {
    if (!machine->remembered.count)
        return cursor_fail(&machine->code);
    uint64_t start = machine->row.start, arguments_size = machine->row.arguments_size;
    machine->row = machine->remembered.items[--machine->remembered.count];
    machine->row.start = start;
    machine->row.arguments_size = arguments_size;
}

static void execute_extended(struct machine *machine, uint8_t operation) {
    struct cursor *code = &machine->code;
    struct cfi_rule *cfa = &machine->row.cfa;
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: // on arm64 the return address is signed; we strip them all
        break;
    case DW_CFA_GNU_args_size:
        machine->row.arguments_size = cursor_uleb(code);
        break;
    case DW_CFA_set_loc:
        machine->location =
            cfi_read_pointer(machine->fde->section, code, machine->fde->cie.pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
        return advance(machine, cursor_u8(code));
    case DW_CFA_advance_loc2:
        return advance(machine, cursor_u16(code));
    case DW_CFA_advance_loc4:
        return advance(machine, cursor_u32(code));
    case DW_CFA_MIPS_advance_loc8:
        return advance(machine, cursor_u64(code));
    case DW_CFA_remember_state:
        return remember_state(machine);
    case DW_CFA_restore_state:
        return restore_state(machine);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        cfa->kind = RULE_REGISTER;
        cfa->base = narrow(cursor_uleb(code));
        if (operation == DW_CFA_def_cfa)
            cfa->offset = (int64_t)cursor_uleb(code);
        else if (operation == DW_CFA_def_cfa_sf)
            cfa->offset = factored(machine, (uint64_t)cursor_sleb(code));
        break;
    case DW_CFA_def_cfa_offset:
        cfa->offset = (int64_t)cursor_uleb(code);
        break;
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = factored(machine, (uint64_t)cursor_sleb(code));
        break;
    case DW_CFA_def_cfa_expression:
        // The offset is kept: hand-written code returns to it with DW_CFA_def_cfa_register.
        *cfa = with_expression(code, RULE_EXPRESSION, *cfa);
        break;
    default:
        describe_register(machine, operation);
    }
}

static void execute(struct machine *machine) {
    uint8_t operation = cursor_u8(&machine->code), operand = operation & 0x3f;
    switch (operation & 0xc0) {
    case DW_CFA_advance_loc:
        return advance(machine, operand);
    case DW_CFA_offset:
        return set_offset(machine, operand, RULE_AT_CFA_OFFSET, cursor_uleb(&machine->code));
    case DW_CFA_restore:
        return restore(machine, operand);
    default:
        execute_extended(machine, operation);
    }
}

static bool run(struct machine *machine, bool (*visit)(void *context, const struct cfi_row *row),
                void *context) {
    const struct fde *fde = machine->fde;
    for (machine->code = fde->cie.instructions; cursor_left(&machine->code);)
        execute(machine);
    if (machine->code.failed)
        return false;
    machine->initial = machine->row;
    machine->code = fde->instructions;
    machine->location = fde->start;
    for (struct cfi_row *row = &machine->row; row->start < fde->end; row->start = row->end) {
        while (machine->location == row->start && cursor_left(&machine->code))
            execute(machine);
        if (machine->code.failed || machine->location < row->start)
            return false;
        row->end = machine->location == row->start ? fde->end : MIN(machine->location, fde->end);
        if (!visit(context, row))
            break;
    }
    return true;
}

bool cfi_each_row(const struct fde *fde, bool (*visit)(void *context, const struct cfi_row *row),
                  void *context) {
    if (fde->cie.return_register >= REGISTER_MAX)
        return false;
    struct machine machine = {.fde = fde,
                              .row = {.start = fde->start,
                                      .return_register = (uint8_t)fde->cie.return_register,
                                      .is_signal_frame = fde->cie.is_signal_frame}};
    bool ok = run(&machine, visit, context);
    vec_free(&machine.remembered);
    return ok;
}

struct search {
    uint64_t address;
    struct cfi_row *found;
};

static bool keep_if_covering(void *context, const struct cfi_row *row) {
    struct search *search = context;
    if (search->address >= row->end)
        return true;
    *search->found = *row;
    search->found = NULL;
    return false;
}

bool cfi_row_at(const struct fde *fde, uint64_t address, struct cfi_row *row) {
    struct search search = {address, row};
    return cfi_each_row(fde, keep_if_covering, &search) && !search.found;
}
