#include "dwarf/values/types.h"

#include <dwarf.h>

enum { CHAIN_MAX = 32 };

Dwarf_Die type_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type = {0};
    if (!die->addr || !dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
        return (Dwarf_Die){0};
    // A declaration may stand in for the definition in a type unit.
    Dwarf_Die whole;
    return dwarf_formref_die(dwarf_attr(&type, DW_AT_signature, &attribute), &whole) ? whole : type;
}

int type_tag(Dwarf_Die *type) {
    return type->addr ? dwarf_tag(type) : 0;
}

static const char *qualifier_of(int tag) {
    return tag == DW_TAG_const_type      ? "const"
           : tag == DW_TAG_volatile_type ? "volatile"
           : tag == DW_TAG_restrict_type ? "restrict"
           : tag == DW_TAG_atomic_type   ? "_Atomic"
                                         : NULL;
}

Dwarf_Die type_plain(Dwarf_Die type) {
    for (int i = 0; i < CHAIN_MAX; i++) {
        if (type_tag(&type) != DW_TAG_typedef && !qualifier_of(type_tag(&type)))
            return type;
        type = type_of(&type);
    }
    return (Dwarf_Die){0};
}

bool type_is_character(Dwarf_Die type) {
    type = type_plain(type);
    uint64_t encoding =
        type_tag(&type) == DW_TAG_base_type ? die_number(&type, DW_AT_encoding, 0) : 0;
    return (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char) &&
           dwarf_bytesize(&type) == 1;
}

static const char *keyword_of(Dwarf_Die *type) {
    Dwarf_Die unit;
    int tag = type_tag(type);
    int language = dwarf_diecu(type, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                language == DW_LANG_C11;
    if (!is_c && dwarf_diename(type))
        return "";
    return tag == DW_TAG_structure_type     ? "struct "
           : tag == DW_TAG_union_type       ? "union "
           : tag == DW_TAG_enumeration_type ? "enum "
                                            : "";
}

static void add_bounds(Dwarf_Die *array, struct buffer *out) {
    die_each_child (range, array) {
        uint64_t count =
            die_number(&range, DW_AT_count, die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
        buffer_char(out, '[');
        if (count)
            buffer_decimal(out, count);
        buffer_char(out, ']');
    }
}

static void add_name(Dwarf_Die type, struct buffer *out, int depth) {
    int tag = type_tag(&type);
    if (!tag || depth == CHAIN_MAX)
        return buffer_text(out, "void");
    const char *name = dwarf_diename(&type), *qualifier = qualifier_of(tag);
    if (name || *keyword_of(&type))
        return buffer_format(out, "%s%s", keyword_of(&type), name ?: "{...}");
    Dwarf_Die inner = type_of(&type);
    bool follows = type_tag(&inner) == DW_TAG_pointer_type;
    if (qualifier && !follows)
        buffer_format(out, "%s ", qualifier);
    add_name(inner, out, depth + 1);
    if (out->count && *vec_last(out) != '*' && (follows || !qualifier))
        buffer_char(out, ' ');
    if (tag == DW_TAG_array_type)
        add_bounds(&type, out);
    else
        buffer_text(out, tag == DW_TAG_pointer_type            ? "*"
                         : tag == DW_TAG_reference_type        ? "&"
                         : tag == DW_TAG_rvalue_reference_type ? "&&"
                         : tag == DW_TAG_subroutine_type       ? "()"
                         : qualifier && follows                ? qualifier
                                                               : "");
}

void type_name(Dwarf_Die type, struct buffer *out) {
    add_name(type, out, 0);
}
