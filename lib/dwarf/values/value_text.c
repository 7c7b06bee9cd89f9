#include "dwarf/values/value_text.h"

#include <dwarf.h>
#include <float.h>
#include <inttypes.h>

#include "dwarf/values/types.h"

enum { STRING_LENGTH_MAX = 200, SUMMARY_ITEMS_MAX = 8, SUMMARY_DEPTH_MAX = 2 };

static enum value_status add_missing(enum value_status status, struct buffer *out) {
    buffer_text(out, status == VALUE_OPTIMIZED_OUT  ? "<optimized out>"
                     : status == VALUE_NOT_CAPTURED ? "<not captured>"
                                                    : "<unsupported>");
    return status;
}

static void add_character(uint8_t byte, char quote, struct buffer *out) {
    static const char special[] = "\a\b\t\n\v\f\r", letters[] = "abtnvfr";
    const char *found = byte ? strchr(special, byte) : NULL;
    if (found || byte == quote || byte == '\\')
        buffer_format(out, "\\%c", found ? letters[found - special] : byte);
    else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && quote == '\''))
        buffer_format(out, "\\%03o", byte);
    else
        buffer_char(out, (char)byte);
}

// `length` bytes, or with `ends_at_zero` fewer.
static enum value_status add_string(const struct dwarf_frame *frame, struct whereabouts where,
                                    uint64_t length, bool ends_at_zero, struct buffer *out) {
    uint8_t byte;
    enum value_status status = length ? whereabouts_read(frame, &where, &byte, 1) : VALUE_KNOWN;
    if (status)
        return add_missing(status, out);
    buffer_char(out, '"');
    bool is_cut = false;
    for (uint64_t i = 0; i < length; i++) {
        status = whereabouts_read(frame, &where, &byte, 1);
        if (!status && ends_at_zero && !byte)
            break;
        if ((is_cut = status || i == STRING_LENGTH_MAX))
            break;
        add_character(byte, '"', out);
        whereabouts_skip(&where, 1);
    }
    buffer_text(out, is_cut ? "\"..." : "\"");
    if (status)
        add_missing(status, out);
    return VALUE_KNOWN;
}

static void add_integer(unsigned __int128 number, unsigned bits, bool is_signed,
                        struct buffer *out) {
    if (is_signed && number >> (bits - 1)) {
        buffer_char(out, '-');
        number = -number << (128 - bits) >> (128 - bits);
    }
    if (number >= 10)
        add_integer(number / 10, bits, false, out);
    buffer_char(out, (char)('0' + number % 10));
}

static enum value_status add_float(const struct dwarf_frame *frame, Dwarf_Die *type,
                                   unsigned __int128 number, unsigned bits, struct buffer *out) {
    union {
        unsigned __int128 number;
        float small;
        double usual;
        long double extended;
    } as = {number};
    // The x87's format, or else IEEE's of 128 bits. Only the host's own can be printed.
    bool is_x87 = frame->arch->elf_machine == EM_X86_64 || frame->arch->elf_machine == EM_386;
    if (bits == 32)
        buffer_format(out, "%.9g", as.small);
    else if (bits == 64)
        buffer_format(out, "%.17g", as.usual);
    else if (strcmp(dwarf_diename(type) ?: "", "long double") == 0 &&
             is_x87 == (LDBL_MANT_DIG == 64))
        buffer_format(out, "%.21Lg", as.extended);
    else
        return add_missing(VALUE_UNSUPPORTED, out);
    return VALUE_KNOWN;
}

static const char *enumerator_of(Dwarf_Die *type, uint64_t number, unsigned bits) {
    uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    die_each_child (item, type)
        if (dwarf_tag(&item) == DW_TAG_enumerator &&
            (die_number(&item, DW_AT_const_value, ~number) & mask) == number)
            return dwarf_diename(&item);
    return NULL;
}

static enum value_status add_number(const struct dwarf_frame *frame, Dwarf_Die type,
                                    unsigned __int128 number, unsigned bits, struct buffer *out) {
    bool is_enum = type_tag(&type) == DW_TAG_enumeration_type;
    const char *name = is_enum ? enumerator_of(&type, (uint64_t)number, bits) : NULL;
    Dwarf_Die under = type_plain(type_of(&type));
    uint64_t encoding = die_number(under.addr ? &under : &type, DW_AT_encoding, DW_ATE_unsigned);
    if (encoding == DW_ATE_float)
        return add_float(frame, &type, number, bits, out);
    if (encoding == DW_ATE_complex_float ||
        (encoding > DW_ATE_unsigned_char && encoding != DW_ATE_UTF))
        return add_missing(VALUE_UNSUPPORTED, out);
    if (encoding == DW_ATE_boolean && number <= 1)
        name = number ? "true" : "false";
    if (name)
        buffer_text(out, name);
    else
        add_integer(number, bits, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char, out);
    if (type_is_character(type)) {
        buffer_text(out, " '");
        add_character((uint8_t)number, '\'', out);
        buffer_char(out, '\'');
    }
    return VALUE_KNOWN;
}

static enum value_status add_scalar(const struct dwarf_frame *frame, const struct value *value,
                                    struct buffer *out) {
    Dwarf_Die type = type_plain(value->type);
    unsigned __int128 number;
    unsigned bits;
    enum value_status status = value_bits(frame, value, &number, &bits);
    if (status)
        return add_missing(status, out);
    if (value_kind(value) == KIND_NUMBER)
        return add_number(frame, type, number, bits, out);
    bool is_reference = type_tag(&type) != DW_TAG_pointer_type;
    buffer_format(out, "%s0x%" PRIx64, is_reference ? "@" : "", (uint64_t)number);
    if (number && !is_reference && type_is_character(type_of(&type))) {
        buffer_char(out, ' ');
        add_string(frame, (struct whereabouts){true, (uint64_t)number}, UINT64_MAX, true, out);
    }
    return VALUE_KNOWN;
}

// Strings that are a pointer and a length: Go's, Rust's and libstdc++'s.
static bool add_if_string(const struct dwarf_frame *frame, const struct value *record,
                          enum value_status *status, struct buffer *out) {
    static const struct {
        const char *type, *holder, *pointer, *length;
    } kinds[] = {{"string", NULL, "str", "len"},
                 {"&str", NULL, "data_ptr", "length"},
                 {"basic_string<char,", "_M_dataplus", "_M_p", "_M_string_length"}};
    Dwarf_Die type = type_plain(record->type);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct value pointer = *record, length;
        if (!starts_with(dwarf_diename(&type) ?: "", kinds[i].type) ||
            (kinds[i].holder && !value_member(frame, record, kinds[i].holder, &pointer)) ||
            !value_member(frame, &pointer, kinds[i].pointer, &pointer) ||
            !value_member(frame, record, kinds[i].length, &length))
            continue;
        unsigned __int128 address, size = 0;
        unsigned bits;
        *status = value_bits(frame, &pointer, &address, &bits)
                      ?: value_bits(frame, &length, &size, &bits);
        *status = *status ? add_missing(*status, out)
                          : add_string(frame, (struct whereabouts){true, (uint64_t)address},
                                       (uint64_t)size, false, out);
        return true;
    }
    return false;
}

static bool has_hidden_layout(const struct value *record) {
    Dwarf_Die type = type_plain(record->type);
    die_each_child (die, &type)
        if (dwarf_tag(&die) == DW_TAG_variant_part)
            return true;
    return dwarf_hasattr(&type, DW_AT_declaration);
}

static enum value_status add_value(const struct dwarf_frame *frame, const struct value *value,
                                   int depth, struct buffer *out);

static enum value_status add_summary(const struct dwarf_frame *frame, const struct value *value,
                                     uint64_t count, int depth, struct buffer *out) {
    size_t start = out->count, shown = depth < SUMMARY_DEPTH_MAX ? SUMMARY_ITEMS_MAX : 0;
    unsigned statuses = 0; // one bit for each that was met
    buffer_char(out, '{');
    struct value child;
    for (uint64_t i = 0; i < shown && value_child(frame, value, i, &child); i++) {
        buffer_format(out, "%s%.64s%s", i ? ", " : "", child.name ?: "", child.name ? " = " : "");
        statuses |= 1u << add_value(frame, &child, depth + 1, out);
    }
    buffer_text(out, count <= shown ? "}" : shown ? ", ...}" : "...}");
    if (count > shown || __builtin_popcount(statuses) != 1 || statuses == 1 << VALUE_KNOWN)
        return VALUE_KNOWN;
    out->count = start;
    return add_missing((enum value_status)__builtin_ctz(statuses), out);
}

static bool is_all_missing(const struct whereabouts *where) {
    return !where->is_in_memory && *where->statuses &&
           memcmp(where->statuses, where->statuses + 1, HELD_SIZE_MAX - 1) == 0;
}

static enum value_status add_value(const struct dwarf_frame *frame, const struct value *value,
                                   int depth, struct buffer *out) {
    enum value_kind kind = value_kind(value);
    enum value_status status;
    if (is_all_missing(&value->where))
        return add_missing(*value->where.statuses, out);
    if (kind == KIND_NUMBER || kind == KIND_POINTER)
        return add_scalar(frame, value, out);
    if (kind == KIND_RECORD && add_if_string(frame, value, &status, out))
        return status;
    uint64_t count = value_child_count(frame, value);
    if (kind == KIND_ARRAY && !count && value->where.is_in_memory) { // its length is unknown
        buffer_format(out, "0x%" PRIx64, value->where.address);
        return VALUE_KNOWN;
    }
    if (kind == KIND_RECORD ? has_hidden_layout(value) : !count)
        return add_missing(VALUE_UNSUPPORTED, out);
    struct value first;
    if (kind == KIND_ARRAY && value_child(frame, value, 0, &first) && type_is_character(first.type))
        return add_string(frame, value->where, count, true, out);
    return add_summary(frame, value, count, depth, out);
}

enum value_status value_text(const struct dwarf_frame *frame, const struct value *value,
                             struct buffer *out) {
    return add_value(frame, value, 0, out);
}
