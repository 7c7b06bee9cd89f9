#include "go/data.h"

void go_data_free(struct go_data *data) {
    map_free(&data->unwritten);
}

uint64_t go_data_number(const struct go_data *data, uint64_t address, size_t size) {
    return bytes_number(image_bytes_at(data->image, address), 0, size);
}

struct bytes go_data_bytes(const struct go_data *data, uint64_t address, uint64_t size) {
    struct cursor cursor = cursor_at(image_bytes_at(data->image, address), 0);
    return cursor_bytes(&cursor, size);
}

static uint64_t dynamic_value(const struct image *image, uint64_t wanted) {
    const struct segment *segment = image_segment(image, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct cursor cursor =
        cursor_at(bytes_slice(image->file, segment->offset, segment->file_size), 0);
    for (uint64_t tag; (tag = cursor_u64(&cursor)) != DT_NULL;) {
        uint64_t value = cursor_u64(&cursor);
        if (tag == wanted)
            return value;
    }
    return 0;
}

static void find_unwritten(struct go_data *data) {
    data->has_unwritten = true;
    if (data->word != 8) // 32-bit relocations keep their values in place
        return;
    const struct image *image = data->image;
    struct bytes symbols = image_bytes_at(image, dynamic_value(image, DT_SYMTAB));
    struct cursor cursor = cursor_at(
        go_data_bytes(data, dynamic_value(image, DT_RELA), dynamic_value(image, DT_RELASZ)), 0);
    while (cursor_left(&cursor)) {
        uint64_t address = cursor_u64(&cursor), info = cursor_u64(&cursor);
        uint64_t value = cursor_u64(&cursor);
        // A relative relocation names symbol 0, whose value is 0.
        uint64_t symbol = ELF64_R_SYM(info) * sizeof(Elf64_Sym);
        value += bytes_number(symbols, symbol + offsetof(Elf64_Sym, st_value), 8);
        if (value && !go_data_number(data, address, data->word))
            map_put(&data->unwritten, address, value);
    }
}

uint64_t go_data_pointer(struct go_data *data, uint64_t address) {
    uint64_t value = go_data_number(data, address, data->word);
    if (value)
        return value;
    if (!data->has_unwritten)
        find_unwritten(data);
    return map_get(&data->unwritten, address);
}

struct bytes go_data_slice(struct go_data *data, uint64_t address, size_t item_size) {
    uint64_t count = go_data_number(data, address + data->word, data->word);
    if (!count || count > UINT32_MAX)
        return (struct bytes){0};
    return go_data_bytes(data, go_data_pointer(data, address), count * item_size);
}
