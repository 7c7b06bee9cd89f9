// libdw splits an expression into operations. Those that only variables use are replaced with
// constants here, and the CFI's evaluator runs the rest.
#include "dwarf/values/location.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "cfi/expression.h"
#include "dwarf/values/call_site.h"

// Each operation is padded to this, so that a branch's target is its index times this.
enum { SLOT_SIZE = 16, OPERATIONS_MAX = 2000, DEPTH_MAX = 16 };

struct expression {
    const struct dwarf_frame *frame;
    Dwarf_Attribute *attribute;
    Dwarf_Op *operations;
    size_t count;
    int depth; // of frame bases and callers' values
};

static enum value_status evaluate(const struct expression *expression, uint64_t *value);

static enum value_status expression_at_pc(struct expression *e) {
    // Go writes blocks where DWARF 4 wants expressions, and libdw refuses those. A short one is
    // encoded alike in both forms.
    if (e->attribute->form == DW_FORM_block1 && *e->attribute->valp < 0x80)
        e->attribute->form = DW_FORM_exprloc;
    uint64_t address = e->frame->address;
    int found = dwarf_getlocation_addr(e->attribute, address, &e->operations, &e->count, 1);
    if (!found && e->frame->list_base)
        found = dwarf_getlocation_addr(e->attribute, address - e->frame->list_base, &e->operations,
                                       &e->count, 1);
    if (found < 0 || (found && e->count > OPERATIONS_MAX))
        return VALUE_UNSUPPORTED;
    return found && e->count && e->depth < DEPTH_MAX ? VALUE_KNOWN : VALUE_OPTIMIZED_OUT;
}

static enum value_status evaluate_attribute(const struct dwarf_frame *frame,
                                            Dwarf_Attribute *attribute, int depth,
                                            uint64_t *value) {
    struct expression e = {frame, attribute, .depth = depth};
    return (attribute ? expression_at_pc(&e) : VALUE_OPTIMIZED_OUT) ?: evaluate(&e, value);
}

static bool is_entry_of(const struct dwarf_frame *frame, uint64_t address) {
    Dwarf_Die function = frame->function;
    Dwarf_Addr base, start, end;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0 && address == start + frame->bias;
}

static enum value_status value_on_entry(const struct expression *e, const Dwarf_Op *operation,
                                        uint64_t *value) {
    Dwarf_Attribute inner, passed;
    Dwarf_Die parameter;
    Dwarf_Op *held;
    size_t count;
    uint64_t number = 0, called;
    bool is_by_name = operation->atom == DW_OP_GNU_parameter_ref;
    if (is_by_name ? dwarf_getlocation_die(e->attribute, operation, &parameter)
                   : dwarf_getlocation_attr(e->attribute, operation, &inner) ||
                         dwarf_getlocation(&inner, &held, &count) || count != 1 ||
                         !is_register_location(held, &number))
        return VALUE_OPTIMIZED_OUT;
    struct call_site site;
    const struct dwarf_frame *caller = &site.frame;
    if (!call_site_of(e->frame, &site) ||
        (site.target.valp && (evaluate_attribute(caller, &site.target, e->depth + 1, &called) ||
                              !is_entry_of(e->frame, called))) ||
        !call_site_argument(&site.die, is_by_name ? &parameter : NULL, number, &passed))
        return VALUE_OPTIMIZED_OUT;
    return evaluate_attribute(caller, &passed, e->depth + 1, value);
}

// The value that an operation pushes, if the CFI's evaluator cannot work that out.
static bool is_replaced(const struct expression *e, const Dwarf_Op *operation, uint64_t *value,
                        enum value_status *status) {
    const struct dwarf_frame *frame = e->frame;
    Dwarf_Die function = frame->function;
    Dwarf_Attribute attribute;
    *value = operation->number;
    switch (operation->atom) {
    case DW_OP_const1u ... DW_OP_consts:
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        if (dwarf_getlocation_attr(e->attribute, operation, &attribute) ||
            dwarf_formaddr(&attribute, value))
            *status = VALUE_UNSUPPORTED;
        __attribute__((fallthrough));
    case DW_OP_addr:
        *value += frame->bias;
        return true;
    case DW_OP_call_frame_cfa:
        *status = (*value = frame->cfa) ? VALUE_KNOWN : VALUE_NOT_CAPTURED;
        return true;
    case DW_OP_fbreg:
        *status = evaluate_attribute(frame, dwarf_attr(&function, DW_AT_frame_base, &attribute),
                                     e->depth + 1, value);
        *value += operation->number;
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
        *status = value_on_entry(e, operation, value);
        return true;
    default:
        return false;
    }
}

static void add_constant(struct buffer *code, uint64_t value) {
    buffer_char(code, DW_OP_const8u);
    buffer_add(code, &value, sizeof value);
}

// Values stay 64 bits wide, so a conversion to an integer type is an extension of its low bits.
static enum value_status add_conversion(const struct expression *e, const Dwarf_Op *operation,
                                        struct buffer *code) {
    Dwarf_Die type;
    if (!operation->number)
        return VALUE_KNOWN;
    if (dwarf_getlocation_die(e->attribute, operation, &type))
        return VALUE_UNSUPPORTED;
    uint64_t size = die_number(&type, DW_AT_byte_size, 0);
    uint64_t encoding = die_number(&type, DW_AT_encoding, 0);
    if (!size || size > 8 || encoding == DW_ATE_float)
        return VALUE_UNSUPPORTED;
    uint8_t shift = (uint8_t)(64 - 8 * size);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    uint8_t extension[] = {DW_OP_const1u, shift, DW_OP_shl,
                           DW_OP_const1u, shift, is_signed ? DW_OP_shra : DW_OP_shr};
    buffer_add(code, extension, sizeof extension);
    return VALUE_KNOWN;
}

static void add_branch(const struct expression *e, size_t index, struct buffer *code) {
    enum { BRANCH_SIZE = 3 };
    const Dwarf_Op *branch = &e->operations[index];
    size_t target = 0;
    while (target < e->count &&
           e->operations[target].offset < branch->offset + BRANCH_SIZE + branch->number)
        target++;
    int16_t distance = (int16_t)((target - index) * SLOT_SIZE - BRANCH_SIZE);
    buffer_char(code, (char)branch->atom);
    buffer_add(code, &distance, sizeof distance);
}

static enum value_status add_register(const struct expression *e, uint64_t number, uint64_t offset,
                                      struct buffer *code) {
    const struct arch *arch = e->frame->arch;
    if (e->frame->is_gone &&
        (number >= arch->register_count || !(arch->callee_saved >> number & 1)))
        return VALUE_OPTIMIZED_OUT;
    if (!registers_has(e->frame->registers, number))
        return e->frame->is_in_call && number < arch->register_count && number != arch->sp &&
                       !(arch->callee_saved >> number & 1)
                   ? VALUE_OPTIMIZED_OUT
                   : VALUE_NOT_CAPTURED;
    add_constant(code, e->frame->registers->values[number] + offset);
    return VALUE_KNOWN;
}

static enum value_status add_operation(const struct expression *e, size_t index,
                                       struct buffer *code) {
    const Dwarf_Op *operation = &e->operations[index];
    enum value_status status = VALUE_KNOWN;
    uint64_t value;
    if (is_replaced(e, operation, &value, &status)) {
        add_constant(code, value);
        return status;
    }
    if (is_register_location(operation, &value))
        return add_register(e, value, 0, code);
    switch (operation->atom) {
    case DW_OP_breg0 ... DW_OP_breg31:
        return add_register(e, operation->atom - DW_OP_breg0, operation->number, code);
    case DW_OP_bregx:
        return add_register(e, operation->number, operation->number2, code);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        return add_conversion(e, operation, code);
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return VALUE_OPTIMIZED_OUT;
    case DW_OP_plus_uconst:
        add_constant(code, operation->number);
        buffer_char(code, DW_OP_plus);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        add_branch(e, index, code);
        break;
    case DW_OP_pick:
    case DW_OP_deref_size:
        buffer_char(code, (char)operation->atom);
        buffer_char(code, (char)operation->number);
        break;
    case DW_OP_stack_value:
        break;
    default: // the evaluator refuses what it does not know
        buffer_char(code, (char)operation->atom);
    }
    return VALUE_KNOWN;
}

static enum value_status evaluate(const struct expression *e, uint64_t *value) {
    struct buffer code = {0};
    enum value_status status = VALUE_KNOWN;
    for (size_t i = 0; i < e->count && !status; i++) {
        status = add_operation(e, i, &code);
        while (code.count < (i + 1) * SLOT_SIZE)
            buffer_char(&code, (char)DW_OP_nop);
    }
    const struct dwarf_frame *frame = e->frame;
    struct cfi_context context = {frame->registers, frame->memory, 0, frame->arch->word_size};
    enum cfi_result result =
        status ? CFI_OK : cfi_evaluate(buffer_bytes(&code), &context, NULL, value);
    vec_free(&code);
    return result == CFI_OK        ? status
           : result == CFI_DAMAGED ? VALUE_UNSUPPORTED
                                   : VALUE_NOT_CAPTURED;
}

void whereabouts_set_missing(struct whereabouts *where, enum value_status status) {
    *where = (struct whereabouts){0};
    memset(where->statuses, status, sizeof where->statuses);
}

static void hold(struct whereabouts *where, const void *bytes, size_t size) {
    whereabouts_set_missing(where, VALUE_UNSUPPORTED);
    memcpy(where->bytes, bytes, size = MIN(size, HELD_SIZE_MAX));
    memset(where->statuses, VALUE_KNOWN, size);
}

// An expression without pieces.
static void locate_simple(const struct expression *e, struct whereabouts *out) {
    if (!e->count)
        return whereabouts_set_missing(out, VALUE_OPTIMIZED_OUT);
    Dwarf_Block block;
    if (e->operations->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(e->attribute, e->operations, &block) == 0)
        return hold(out, block.data, block.length);
    uint64_t value = 0, number;
    enum value_status status = evaluate(e, &value);
    const Dwarf_Op *last = &e->operations[e->count - 1];
    if (status)
        whereabouts_set_missing(out, status);
    else if (last->atom == DW_OP_stack_value || is_register_location(last, &number))
        hold(out, &value, sizeof value);
    else
        *out = (struct whereabouts){true, value};
}

static void locate_pieces(const struct expression *whole, struct whereabouts *out) {
    whereabouts_set_missing(out, VALUE_OPTIMIZED_OUT);
    struct expression piece = *whole;
    size_t filled = 0;
    for (Dwarf_Op *at = whole->operations; at < whole->operations + whole->count; at++) {
        if (at->atom == DW_OP_bit_piece) {
            memset(out->statuses + filled, VALUE_UNSUPPORTED, HELD_SIZE_MAX - filled);
            return;
        }
        if (at->atom != DW_OP_piece)
            continue;
        struct whereabouts part;
        piece.count = (size_t)(at - piece.operations);
        locate_simple(&piece, &part);
        for (uint64_t i = 0; i < at->number && filled < HELD_SIZE_MAX; i++, filled++) {
            out->statuses[filled] = whereabouts_read(whole->frame, &part, &out->bytes[filled], 1);
            whereabouts_skip(&part, 1);
        }
        piece.operations = at + 1;
    }
}

static void hold_constant(Dwarf_Attribute *attribute, struct whereabouts *out) {
    Dwarf_Block block;
    Dwarf_Word value;
    const char *text = dwarf_formstring(attribute);
    if (text)
        hold(out, text, strlen(text) + 1);
    else if (dwarf_formblock(attribute, &block) == 0)
        hold(out, block.data, block.length);
    else if (dwarf_formudata(attribute, &value) == 0)
        hold(out, &value, sizeof value);
    else
        whereabouts_set_missing(out, VALUE_UNSUPPORTED);
}

void locate_variable(const struct dwarf_frame *frame, Dwarf_Die *variable,
                     struct whereabouts *out) {
    Dwarf_Attribute attribute;
    if (!dwarf_hasattr(variable, DW_AT_location) &&
        dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return hold_constant(&attribute, out);
    struct expression e = {frame, dwarf_attr_integrate(variable, DW_AT_location, &attribute)};
    enum value_status status = e.attribute ? expression_at_pc(&e) : VALUE_OPTIMIZED_OUT;
    if (status)
        return whereabouts_set_missing(out, status);
    uint8_t last = e.operations[e.count - 1].atom;
    if (last == DW_OP_piece || last == DW_OP_bit_piece)
        locate_pieces(&e, out);
    else
        locate_simple(&e, out);
}

void whereabouts_skip(struct whereabouts *where, uint64_t offset) {
    where->address += offset;
    if (where->is_in_memory)
        return;
    size_t gone = MIN(offset, HELD_SIZE_MAX), kept = HELD_SIZE_MAX - gone;
    uint8_t beyond = where->statuses[HELD_SIZE_MAX - 1] ?: VALUE_UNSUPPORTED;
    memmove(where->bytes, where->bytes + gone, kept);
    memmove(where->statuses, where->statuses + gone, kept);
    memset(where->statuses + kept, beyond, gone);
}

enum value_status whereabouts_read(const struct dwarf_frame *frame, const struct whereabouts *where,
                                   void *out, size_t size) {
    if (where->is_in_memory)
        return memory_read(frame->memory, where->address, out, size) ? VALUE_KNOWN
                                                                     : VALUE_NOT_CAPTURED;
    for (size_t i = 0; i < size; i++)
        if (i == HELD_SIZE_MAX || where->statuses[i])
            return i == HELD_SIZE_MAX ? VALUE_UNSUPPORTED : where->statuses[i];
    memcpy(out, where->bytes, size);
    return VALUE_KNOWN;
}

enum value_status attribute_value(const struct dwarf_frame *frame, Dwarf_Attribute *attribute,
                                  uint64_t *value) {
    Dwarf_Die variable;
    *value = 0;
    if (dwarf_formref_die(attribute, &variable)) {
        struct whereabouts where;
        locate_variable(frame, &variable, &where);
        return whereabouts_read(frame, &where, value, frame->arch->word_size);
    }
    return dwarf_formudata(attribute, value) == 0 ? VALUE_KNOWN
                                                  : evaluate_attribute(frame, attribute, 0, value);
}
