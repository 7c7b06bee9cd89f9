#include "cfi/entry.h"

#include <dwarf.h>

static uint64_t read_number(const struct cfi_section *section, struct cursor *cursor,
                            uint8_t encoding) {
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, section->word_size);
    case DW_EH_PE_signed:
        return (uint64_t)cursor_signed(cursor, section->word_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(cursor, 2);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding) {
    uint64_t here = section->address + cursor->offset, base = 0;
    switch (encoding & 0x70) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_pcrel:
        base = here;
        break;
    case DW_EH_PE_datarel: // only .eh_frame_hdr uses it, relative to itself
        base = section->address;
        break;
    case DW_EH_PE_aligned:
        cursor_bytes(cursor, -here % section->word_size);
        break;
    default:
        cursor_fail(cursor);
    }
    return wrap_to_word(base + read_number(section, cursor, encoding), section->word_size);
}

struct record {
    struct cursor body; // after the id, up to the end of the record
    bool is_cie;
    uint64_t cie_offset;
};

static bool read_header(const struct cfi_section *section, uint64_t offset, struct record *record) {
    struct cursor cursor = cursor_at(section->data, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_64 = length == UINT32_MAX;
    if (is_64)
        length = cursor_u64(&cursor);
    if (!length || length > cursor_left(&cursor))
        return false;
    uint64_t id_offset = cursor.offset;
    cursor.bytes.size = id_offset + length;
    uint64_t id = cursor_unsigned(&cursor, is_64 && section->is_debug_frame ? 8 : 4);
    if (section->is_debug_frame)
        *record = (struct record){cursor, id == (is_64 ? UINT64_MAX : UINT32_MAX), id};
    else
        *record = (struct record){cursor, id == 0, id_offset - id};
    return true;
}

// `letters` follows the 'z'. The data has a length, so an unknown letter costs only the rest.
static void read_augmentation(const struct cfi_section *section, struct cursor *cursor,
                              const char *letters, struct cie *cie) {
    uint64_t size = cursor_uleb(cursor);
    struct cursor data = *cursor;
    cursor_bytes(cursor, size);
    for (; *letters; letters++) {
        if (*letters == 'R') {
            cie->pointer_encoding = cursor_u8(&data);
        } else if (*letters == 'L') {
            cie->lsda_encoding = cursor_u8(&data);
        } else if (*letters == 'P') {
            uint8_t encoding = cursor_u8(&data);
            cfi_read_pointer(section, &data, encoding);
        } else if (*letters == 'S') {
            cie->is_signal_frame = true;
        } else if (*letters != 'B' && *letters != 'G') {
            break;
        }
    }
    if (data.failed)
        cursor_fail(cursor);
}

static bool read_cie(const struct cfi_section *section, uint64_t offset, struct cie *cie) {
    struct record record;
    if (!read_header(section, offset, &record) || !record.is_cie)
        return false;
    struct cursor *cursor = &record.body;
    uint8_t version = cursor_u8(cursor);
    const char *augmentation = cursor_string(cursor);
    *cie =
        (struct cie){.has_augmentation_data = *augmentation == 'z', .lsda_encoding = DW_EH_PE_omit};
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (version == 4) {
        cie->pointer_encoding = cursor_u8(cursor) == 4 ? DW_EH_PE_udata4 : DW_EH_PE_udata8;
        cie->segment_size = cursor_u8(cursor);
    }
    cie->code_alignment = cursor_uleb(cursor);
    cie->data_alignment = cursor_sleb(cursor);
    cie->return_register = version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor);
    if (cie->has_augmentation_data)
        read_augmentation(section, cursor, augmentation + 1, cie);
    else if (strcmp(augmentation, "S") == 0) // assemblers write this in .debug_frame
        cie->is_signal_frame = true;
    else if (*augmentation)
        return false;
    cie->instructions = *cursor;
    return !cursor->failed;
}

// Zero means none, even where the pointer is relative.
static uint64_t read_lsda(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding) {
    uint64_t size = cursor_uleb(cursor);
    struct cursor number = *cursor, pointer = *cursor;
    cursor_bytes(cursor, size);
    if (encoding == DW_EH_PE_omit || !size || !read_number(section, &number, encoding))
        return 0;
    return cfi_read_pointer(section, &pointer, encoding);
}

enum cfi_record cfi_read_record(const struct cfi_section *section, uint64_t *offset,
                                struct fde *fde) {
    struct record record;
    if (!read_header(section, *offset, &record))
        return RECORD_END;
    struct cursor *cursor = &record.body;
    uint64_t own_offset = *offset;
    *offset = cursor->bytes.size;
    if (record.is_cie)
        return RECORD_CIE;
    if (!read_cie(section, record.cie_offset, &fde->cie))
        return RECORD_DAMAGED;
    cursor_bytes(cursor, fde->cie.segment_size);
    fde->section = section;
    fde->offset = own_offset;
    fde->start = cfi_read_pointer(section, cursor, fde->cie.pointer_encoding);
    fde->end = fde->start + read_number(section, cursor, fde->cie.pointer_encoding);
    fde->lsda =
        fde->cie.has_augmentation_data ? read_lsda(section, cursor, fde->cie.lsda_encoding) : 0;
    fde->instructions = *cursor;
    return cursor->failed || fde->end < fde->start ? RECORD_DAMAGED : RECORD_FDE;
}

bool cfi_previous_fde(const struct fde *fde, struct fde *previous) {
    for (uint64_t size = 16; size <= MIN(fde->offset, 16 * KIB); size += 4) {
        uint64_t offset = fde->offset - size;
        struct cursor length = cursor_at(fde->section->data, offset);
        if (cursor_u32(&length) != size - 4)
            continue;
        enum cfi_record record = cfi_read_record(fde->section, &offset, previous);
        if (record == RECORD_FDE)
            return true;
    }
    return false;
}
