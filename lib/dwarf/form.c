#include "dwarf/form.h"

#include <dwarf.h>

int form_size(struct unit_format format, uint64_t form) {
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return SIZE_VARIES;
    }
}

static uint64_t skip(struct cursor *cursor, uint64_t size) {
    cursor_bytes(cursor, size);
    return 0;
}

uint64_t form_read(struct cursor *cursor, struct unit_format format, uint64_t form) {
    if (form == DW_FORM_indirect)
        form = cursor_uleb(cursor);
    switch (form) {
    case DW_FORM_string:
        cursor_string(cursor);
        return 0;
    case DW_FORM_block1:
        return skip(cursor, cursor_u8(cursor));
    case DW_FORM_block2:
        return skip(cursor, cursor_u16(cursor));
    case DW_FORM_block4:
        return skip(cursor, cursor_u32(cursor));
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return skip(cursor, cursor_uleb(cursor));
    case DW_FORM_sdata:
        return (uint64_t)cursor_sleb(cursor);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return cursor_uleb(cursor);
    default:
        break;
    }
    int size = form_size(format, form);
    if (size == SIZE_VARIES)
        cursor_fail(cursor);
    return size < 0 || size > 8 ? skip(cursor, (uint64_t)MAX(size, 0))
                                : cursor_unsigned(cursor, (size_t)size);
}
