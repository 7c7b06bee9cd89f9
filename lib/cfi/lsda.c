#include "cfi/lsda.h"

#include <dwarf.h>

struct lsda_reader lsda_open(const struct image *image, const struct fde *fde) {
    if (!fde->lsda)
        return (struct lsda_reader){0};
    struct lsda_reader reader = {
        .section = {image_bytes_at(image, fde->lsda), fde->lsda, image->arch->word_size},
        .function = fde->start,
        .pad_base = fde->start};
    struct cursor cursor = cursor_at(reader.section.data, 0);
    uint8_t base_encoding = cursor_u8(&cursor);
    if (base_encoding != DW_EH_PE_omit)
        reader.pad_base = cfi_read_pointer(&reader.section, &cursor, base_encoding);
    if (cursor_u8(&cursor) != DW_EH_PE_omit)
        cursor_uleb(&cursor); // where the types are
    reader.encoding = cursor_u8(&cursor);
    uint64_t size = cursor_uleb(&cursor);
    reader.sites = cursor_at(cursor_bytes(&cursor, size), 0);
    reader.sites.failed = cursor.failed;
    return reader;
}

static uint64_t read_offset(struct lsda_reader *reader) {
    return cfi_read_pointer(&reader->section, &reader->sites, reader->encoding);
}

bool lsda_next(struct lsda_reader *reader, struct lsda_site *site) {
    while (cursor_left(&reader->sites)) {
        site->start = reader->function + read_offset(reader);
        site->end = site->start + read_offset(reader);
        uint64_t pad = read_offset(reader);
        site->landing_pad = reader->pad_base + pad;
        cursor_uleb(&reader->sites); // the action
        if (pad && !reader->sites.failed)
            return true;
    }
    return false;
}
