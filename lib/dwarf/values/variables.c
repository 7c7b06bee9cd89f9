#include "dwarf/values/variables.h"

#include <dwarf.h>

#include "dwarf/values/types.h"

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), origin);
}

static void add_if_variable(Dwarf_Die *die, struct variable_list *list) {
    int tag = dwarf_tag(die);
    if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && dwarf_diename(die) &&
        !dwarf_hasattr_integrate(die, DW_AT_declaration))
        vec_push(list, {*die, tag == DW_TAG_formal_parameter});
}

// An inlined or cloned scope lists only some of its origin's variables, and in any order.
static void add_own_variables(Dwarf_Die *scope, struct variable_list *list) {
    size_t first = list->count;
    Dwarf_Die origin;
    if (origin_of(scope, &origin))
        die_each_child (die, &origin)
            add_if_variable(&die, list);
    size_t inherited = list->count;
    die_each_child (die, scope) {
        size_t same = origin_of(&die, &origin) ? first : inherited;
        while (same < inherited && list->items[same].die.addr != origin.addr)
            same++;
        if (same < inherited)
            list->items[same].die = die;
        else
            add_if_variable(&die, list);
    }
}

static void add_variables(Dwarf_Die *scope, uint64_t address, struct variable_list *list,
                          int depth) {
    add_own_variables(scope, list);
    die_each_child (die, scope) {
        int tag = dwarf_tag(&die);
        bool has_code = dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges);
        if (depth < NESTING_MAX &&
            (tag == DW_TAG_GNU_formal_parameter_pack ||
             (tag == DW_TAG_lexical_block && (!has_code || dwarf_haspc(&die, address) == 1))))
            add_variables(&die, address, list, depth + 1);
    }
}

void scope_variables(Dwarf_Die *scope, uint64_t address, struct variable_list *list) {
    add_variables(scope, address, list, 0);
}

void variable_value(const struct dwarf_frame *frame, Dwarf_Die *variable, struct value *value) {
    *value = (struct value){dwarf_diename(variable), type_of(variable)};
    locate_variable(frame, variable, &value->where);
}

enum value_kind value_kind(const struct value *value) {
    Dwarf_Die type = type_plain(value->type);
    switch (type_tag(&type)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return KIND_NUMBER;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return KIND_POINTER;
    case DW_TAG_array_type:
        return KIND_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return KIND_RECORD;
    default:
        return KIND_OTHER;
    }
}

static uint64_t size_of(const struct dwarf_frame *frame, const struct value *value) {
    Dwarf_Die type = type_plain(value->type);
    Dwarf_Word size = 0;
    if (value_kind(value) == KIND_POINTER)
        return frame->arch->word_size;
    return type.addr && dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

enum value_status value_bits(const struct dwarf_frame *frame, const struct value *value,
                             unsigned __int128 *number, unsigned *bits) {
    uint64_t size =
        value->bit_size ? howmany(value->bit_offset + value->bit_size, 8u) : size_of(frame, value);
    *number = 0;
    *bits = value->bit_size ?: (unsigned)size * 8;
    if (!size || size > sizeof *number)
        return VALUE_UNSUPPORTED;
    enum value_status status = whereabouts_read(frame, &value->where, number, size);
    if (value->bit_size)
        *number = *number >> value->bit_offset & (((unsigned __int128)1 << value->bit_size) - 1);
    return status;
}

// False for a pointer that is null or unknown, or leads to nothing that has a value.
static bool follow(const struct dwarf_frame *frame, const struct value *pointer,
                   struct value *target) {
    unsigned __int128 address;
    unsigned bits;
    Dwarf_Die type = type_plain(pointer->type);
    if (value_bits(frame, pointer, &address, &bits) || !address)
        return false;
    *target = (struct value){.type = type_of(&type), .where = {true, (uint64_t)address}};
    return value_kind(target) != KIND_OTHER;
}

// 0 where it is unknown.
static uint64_t length_of(const struct dwarf_frame *frame, Dwarf_Die *range) {
    Dwarf_Attribute attribute;
    uint64_t bound;
    if (dwarf_attr(range, DW_AT_count, &attribute))
        return attribute_value(frame, &attribute, &bound) ? 0 : bound;
    return dwarf_attr(range, DW_AT_upper_bound, &attribute) &&
                   !attribute_value(frame, &attribute, &bound)
               ? bound + 1 - die_number(range, DW_AT_lower_bound, 0)
               : 0;
}

// The length of the array's next dimension. `element` becomes its first element, which is followed
// by the next after `stride` bytes.
static uint64_t open_array(const struct dwarf_frame *frame, const struct value *array,
                           struct value *element, uint64_t *stride) {
    Dwarf_Die type = type_plain(array->type);
    struct value innermost = {.type = type_of(&type), .where = array->where};
    uint64_t length = 0;
    uint32_t dimension = 0;
    *stride = size_of(frame, &innermost);
    die_each_child (range, &type) {
        if (dimension == array->dimension)
            length = length_of(frame, &range);
        else if (dimension > array->dimension)
            *stride *= length_of(frame, &range);
        dimension++;
    }
    if (array->dimension + 1 < dimension) {
        innermost.type = type;
        innermost.dimension = array->dimension + 1;
    }
    *element = innermost;
    return *stride ? length : 0;
}

static bool is_data_member(Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_inheritance ||
           (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration));
}

// A virtual base has no fixed offset. DWARF 2 writes every offset as an expression.
static bool offset_of(Dwarf_Die *member, uint64_t *offset) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
        operations->atom != DW_OP_plus_uconst)
        return dwarf_formudata(&attribute, offset) == 0;
    *offset = operations->number;
    return true;
}

static void open_member(const struct dwarf_frame *frame, Dwarf_Die *member, struct value *value) {
    *value = (struct value){dwarf_diename(member), type_of(member), .where = value->where};
    if (!value->name)
        value->name = (value->type.addr ? dwarf_diename(&value->type) : NULL) ?: "(anonymous)";
    uint64_t offset, width = die_number(member, DW_AT_bit_size, 0);
    if (!offset_of(member, &offset) || width > 64)
        return whereabouts_set_missing(&value->where, VALUE_UNSUPPORTED);
    uint64_t bit = offset * 8 + die_number(member, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(member, DW_AT_bit_offset)) // counted from the top of its storage unit
        bit += 8 * die_number(member, DW_AT_byte_size, size_of(frame, value)) - width -
               die_number(member, DW_AT_bit_offset, 0);
    whereabouts_skip(&value->where, bit / 8);
    value->bit_offset = bit % 8;
    value->bit_size = (uint8_t)width;
}

// Counts them, and opens the one with that index if `child` is not NULL.
static uint64_t children(const struct dwarf_frame *frame, struct value value, uint64_t index,
                         struct value *child) {
    if (value_kind(&value) == KIND_POINTER) {
        if (!follow(frame, &value, &value))
            return 0;
        if (child && value_kind(&value) != KIND_RECORD)
            *child = value;
        if (value_kind(&value) != KIND_RECORD)
            return 1;
    }
    uint64_t count = 0, stride;
    if (value_kind(&value) == KIND_ARRAY) {
        count = open_array(frame, &value, &value, &stride);
        whereabouts_skip(&value.where, index * stride);
    } else if (value_kind(&value) == KIND_RECORD) {
        Dwarf_Die type = type_plain(value.type);
        die_each_child (member, &type)
            if (is_data_member(&member) && count++ == index && child)
                open_member(frame, &member, &value);
    }
    if (child)
        *child = value;
    return count;
}

uint64_t value_child_count(const struct dwarf_frame *frame, const struct value *value) {
    return children(frame, *value, 0, NULL);
}

bool value_child(const struct dwarf_frame *frame, const struct value *value, uint64_t index,
                 struct value *child) {
    return index < children(frame, *value, index, child);
}

bool value_member(const struct dwarf_frame *frame, const struct value *value, const char *name,
                  struct value *member) {
    struct value record = *value;
    for (uint64_t i = 0;
         value_kind(&record) == KIND_RECORD && value_child(frame, &record, i, member); i++)
        if (strcmp(member->name, name) == 0)
            return true;
    return false;
}
