#include "dwarf/scan.h"

#include <dwarf.h>

#include "base/vec.h"

// Compilers number a unit's abbreviations from one, and use some hundreds.
enum { CODE_MAX = 1 << 18 };

// Bytes to skip, and then a value that has to be read.
struct field {
    uint64_t skipped;
    uint16_t name, form; // a form of 0 ends the DIE
};

struct abbreviation {
    uint32_t first_field; // index + 1; 0 if the code is not defined
    bool has_code;
};

struct scan {
    struct unit_format format;
    struct cursor definitions; // those not yet read
    VEC(struct abbreviation) abbreviations;
    VEC(struct field) fields;
};

static struct abbreviation read_definition(struct scan *scan) {
    struct cursor *cursor = &scan->definitions;
    struct abbreviation abbreviation = {(uint32_t)scan->fields.count + 1};
    bool is_function = cursor_uleb(cursor) == DW_TAG_subprogram;
    cursor_u8(cursor); // whether it has children
    for (uint64_t skipped = 0;;) {
        uint64_t name = cursor_uleb(cursor), form = cursor_uleb(cursor);
        if (form == DW_FORM_implicit_const)
            cursor_sleb(cursor);
        bool is_place =
            is_function && (name == DW_AT_low_pc || name == DW_AT_high_pc || name == DW_AT_ranges);
        abbreviation.has_code |= is_place;
        int size = form_size(scan->format, form);
        if (size != SIZE_VARIES && !(is_place && size)) {
            skipped += (uint64_t)size;
            continue;
        }
        vec_push(&scan->fields,
                 {skipped, is_place ? (uint16_t)name : 0, (uint16_t)MIN(form, UINT16_MAX)});
        skipped = 0;
        if (!form)
            return abbreviation;
    }
}

// Units may share one long list, so it is read only as far as it is needed.
static struct abbreviation find_abbreviation(struct scan *scan, uint64_t wanted) {
    while (wanted >= scan->abbreviations.count || !scan->abbreviations.items[wanted].first_field) {
        uint64_t code = cursor_uleb(&scan->definitions);
        if (!code || code > CODE_MAX)
            return (struct abbreviation){0};
        while (scan->abbreviations.count <= code)
            vec_push(&scan->abbreviations, {0});
        scan->abbreviations.items[code] = read_definition(scan);
    }
    return scan->abbreviations.items[wanted];
}

struct place {
    uint64_t start, size;
    bool has_start;
};

static struct place read_fields(const struct scan *scan, const struct field *field,
                                struct cursor *cursor) {
    struct place place = {0};
    for (cursor_bytes(cursor, field->skipped); field->form; cursor_bytes(cursor, field->skipped)) {
        uint64_t value = form_read(cursor, scan->format, field->form);
        if (field->name == DW_AT_low_pc && field->form == DW_FORM_addr) {
            place.start = value;
            place.has_start = true;
        } else if (field->name == DW_AT_high_pc &&
                   (field->form == DW_FORM_data4 || field->form == DW_FORM_data8)) {
            place.size = value;
        }
        field++;
    }
    return place;
}

void scan_functions(struct unit_format format, struct bytes abbreviations, struct bytes dies,
                    function_visitor *visit, void *context) {
    struct scan scan = {format, cursor_at(abbreviations, 0)};
    for (struct cursor cursor = cursor_at(dies, 0); cursor_left(&cursor);) {
        const uint8_t *die = dies.data + cursor.offset;
        uint64_t code = cursor_uleb(&cursor);
        if (!code)
            continue;
        struct abbreviation abbreviation = find_abbreviation(&scan, code);
        if (!abbreviation.first_field)
            break;
        struct place place =
            read_fields(&scan, &scan.fields.items[abbreviation.first_field - 1], &cursor);
        if (abbreviation.has_code && !cursor.failed)
            visit(context, die, place.start,
                  place.has_start && place.size ? place.start + place.size : 0);
    }
    vec_free(&scan.abbreviations);
    vec_free(&scan.fields);
}
