#include "pe/functions.h"

size_t pe_function_count(const struct pe_file *pe) {
    return pe->functions.size / sizeof(struct pe_function);
}

struct pe_function pe_function_numbered(const struct pe_file *pe, size_t number) {
    struct pe_function function;
    memcpy(&function, pe->functions.data + number * sizeof function, sizeof function);
    return function;
}

bool pe_function_before(const struct pe_file *pe, uint64_t address, struct pe_function *function) {
    size_t below =
        COUNT_WHILE(i, pe_function_count(pe), pe_function_numbered(pe, i).start <= address);
    if (below)
        *function = pe_function_numbered(pe, below - 1);
    return below;
}

bool pe_function_at(const struct pe_file *pe, uint64_t address, struct pe_function *function) {
    return pe_function_before(pe, address, function) && address < function->end;
}

static void take_parent(struct cursor *cursor, struct unwind_info *info) {
    info->is_chained = true;
    info->parent.start = cursor_u32(cursor);
    info->parent.end = cursor_u32(cursor);
    info->parent.unwind_info = cursor_u32(cursor);
}

bool pe_unwind_info(const struct pe_file *pe, struct pe_function function,
                    struct unwind_info *info) {
    enum { IS_CHAINED = 4 };
    struct cursor cursor = cursor_at(image_bytes_at(pe->image, function.unwind_info & ~1U), 0);
    *info = (struct unwind_info){0};
    // An odd address is that of another entry, for a part that adds no codes of its own.
    if (function.unwind_info & 1) {
        take_parent(&cursor, info);
        return !cursor.failed;
    }
    uint8_t version_and_flags = cursor_u8(&cursor);
    info->version = version_and_flags & 7;
    info->prologue_size = cursor_u8(&cursor);
    size_t code_count = cursor_u8(&cursor);
    uint8_t frame = cursor_u8(&cursor);
    info->frame_register = frame & 15;
    info->frame_offset = frame >> 4;
    info->codes = cursor_bytes(&cursor, code_count * 2);
    if (version_and_flags >> 3 & IS_CHAINED) {
        cursor_bytes(&cursor, code_count % 2 * 2);
        take_parent(&cursor, info);
    }
    return !cursor.failed && (info->version == 1 || info->version == 2);
}

uint32_t pe_function_entry(const struct pe_file *pe, struct pe_function function) {
    struct unwind_info info;
    for (int i = 0; i < CHAIN_LENGTH_MAX && pe_unwind_info(pe, function, &info) && info.is_chained;
         i++)
        function = info.parent;
    return function.start;
}
