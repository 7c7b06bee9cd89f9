#include "go/table.h"

// Fields that every format has, in bytes after a record's entry.
enum {
    RECORD_NAME = 0,
    RECORD_ARGUMENTS = 4,
    RECORD_FRAME_SIZES = 12,
    RECORD_FILES = 16,
    RECORD_LINES = 20,
    RECORD_TABLE_COUNT = 24,
};

enum { HEADER_QUANTUM = 6, HEADER_WORDS = 8, SAMPLE_SIZE = 8 };

static const struct go_table *table_of(const struct go_code *code) {
    return CONTAINER_OF(code, struct go_table, code);
}

static uint32_t field(struct bytes record, uint8_t offset, size_t size) {
    return offset == GO_ABSENT ? 0 : (uint32_t)bytes_number(record, offset, size);
}

// A pointer inside the table, which the older formats leave to the loader.
static uint64_t pointer_at(const struct go_table *table, struct bytes bytes, uint64_t offset) {
    uint64_t value = bytes_number(bytes, offset, table->data->word);
    if (value || offset >= bytes.size)
        return value;
    const struct image *image = table->data->image;
    uint64_t position = (uint64_t)(bytes.data - image->file.data) + offset;
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && position - segment->offset < segment->file_size)
            return go_data_pointer(table->data, position - segment->offset + segment->address);
    return 0;
}

static uint64_t entry_at(const struct go_table *table, struct bytes bytes, uint64_t offset) {
    return table->layout->function.has_addresses ? pointer_at(table, bytes, offset)
                                                 : table->text + bytes_number(bytes, offset, 4);
}

static uint64_t get_entry(const struct go_code *code, size_t index) {
    const struct go_table *table = table_of(code);
    return entry_at(table, table->index, index * 2 * table->entry_size);
}

// A damaged offset mostly leads into the middle of a string, which only a pool of nothing but
// strings can show.
static const char *string_at(const struct go_table *table, struct bytes pool, uint32_t offset) {
    const char *text = bytes_string(pool, offset);
    bool is_mixed = table->layout->header.names == GO_ABSENT;
    return text && *text && (is_mixed || !offset || !text[-1]) ? text : NULL;
}

static struct bytes pc_table(const struct go_table *table, struct bytes record, uint64_t at) {
    uint64_t offset = bytes_number(record, at, 4);
    if (!offset)
        return (struct bytes){0};
    // One that lies outside must read as damaged, not as absent.
    static const uint8_t cut_short[] = {0x80};
    return offset < table->pc_tables.size ? bytes_from(table->pc_tables, offset)
                                          : (struct bytes){cut_short, sizeof cut_short};
}

static void read_inlining(const struct go_table *table, struct bytes record,
                          struct go_function *function) {
    const struct go_function_layout *layout = &table->layout->function;
    uint64_t table_count = bytes_number(record, RECORD_TABLE_COUNT, 4);
    if (layout->inline_table == GO_ABSENT || layout->inline_table >= table_count)
        return;
    function->calls = pc_table(table, record, layout->size + 4u * layout->inline_table);
    if (!function->calls.size || layout->inline_data >= field(record, layout->data_count, 1))
        return;
    uint64_t data = layout->size + 4 * table_count, address;
    if (layout->has_addresses) {
        size_t word = table->data->word;
        address = pointer_at(table, record, roundup(data, word) + word * layout->inline_data);
    } else {
        uint64_t offset = bytes_number(record, data + 4u * layout->inline_data, 4);
        address = offset == UINT32_MAX ? 0 : table->function_data + offset;
    }
    if (address)
        function->tree = image_bytes_at(table->data->image, address);
}

static bool get_function(const struct go_code *code, size_t index, struct go_function *function) {
    const struct go_table *table = table_of(code);
    const struct go_function_layout *layout = &table->layout->function;
    size_t width = table->entry_size;
    struct bytes record =
        bytes_from(table->records, bytes_number(table->index, (index * 2 + 1) * width, width));
    uint64_t entry = get_entry(code, index), end = get_entry(code, index + 1);
    if (record.size < width + layout->size || entry_at(table, record, 0) != entry || end < entry)
        return false;
    record = bytes_from(record, width);
    *function = (struct go_function){
        .name = string_at(table, table->names, (uint32_t)bytes_number(record, RECORD_NAME, 4)),
        .entry = entry,
        .size = end - entry,
        .start_line = field(record, layout->start_line, 4),
        .arguments = (int32_t)bytes_number(record, RECORD_ARGUMENTS, 4),
        .id = (uint8_t)field(record, layout->id, 1),
        .flags = (uint8_t)field(record, layout->flags, 1),
        .quantum = table->quantum,
        .frame_sizes = pc_table(table, record, RECORD_FRAME_SIZES),
        .files = pc_table(table, record, RECORD_FILES),
        .lines = pc_table(table, record, RECORD_LINES),
        .unit = field(record, layout->unit, 4),
    };
    read_inlining(table, record, function);
    return function->name;
}

static bool get_call(const struct go_code *code, const struct go_function *function, uint32_t index,
                     struct go_call *call) {
    const struct go_table *table = table_of(code);
    const struct go_call_layout *layout = &table->layout->call;
    struct bytes record = bytes_slice(function->tree, (uint64_t)index * layout->size, layout->size);
    if (!record.size || record.size < layout->size)
        return false;
    *call = (struct go_call){
        .name = string_at(table, table->names, field(record, layout->name, 4)),
        .start_line = field(record, layout->start_line, 4),
        .id = (uint8_t)field(record, layout->id, 1),
        .has_parent_pc = layout->parent_pc != GO_ABSENT,
        .parent_pc = field(record, layout->parent_pc, 4),
        .parent = (int32_t)field(record, layout->parent, 4),
        .file = (int32_t)field(record, layout->file, 4),
        .line = (int32_t)field(record, layout->line, 4),
    };
    return call->name && call->parent_pc < function->size;
}

static const char *get_file(const struct go_code *code, const struct go_function *function,
                            uint32_t index) {
    const struct go_table *table = table_of(code);
    struct cursor cursor = cursor_at(table->units, ((uint64_t)function->unit + index) * 4);
    uint32_t offset = cursor_u32(&cursor);
    return cursor.failed ? NULL : string_at(table, table->files, offset);
}

uint32_t go_table_magic(const struct go_data *data, uint64_t address) {
    struct cursor cursor = cursor_at(image_bytes_at(data->image, address), 0);
    uint32_t magic = cursor_u32(&cursor);
    uint16_t padding = cursor_u16(&cursor);
    uint8_t quantum = cursor_u8(&cursor), word_size = cursor_u8(&cursor);
    return magic >> 8 == 0xffffff && !padding && quantum && quantum <= 4 && word_size == data->word
               ? magic
               : 0;
}

static struct bytes part(struct bytes all, uint8_t index, size_t word) {
    return index == GO_ABSENT
               ? all
               : bytes_from(all, bytes_number(all, HEADER_WORDS + index * word, word));
}

static bool sample_is_sound(const struct go_table *table) {
    size_t sound = 0;
    struct go_function function;
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        sound += get_function(&table->code, i * (table->code.count - 1) / SAMPLE_SIZE, &function);
    return sound > SAMPLE_SIZE / 2;
}

bool go_table_read(struct go_table *table, uint64_t address) {
    const struct go_header_layout *header = &table->layout->header;
    struct bytes all = image_bytes_at(table->data->image, address);
    size_t word = table->data->word;
    uint64_t count = bytes_number(all, HEADER_WORDS, word);
    if (!count || count > UINT32_MAX)
        return false;
    table->code = (struct go_code){
        count, table->layout->wrappers, get_entry, get_function, get_call, get_file};
    table->entry_size = table->layout->function.has_addresses ? (uint8_t)word : 4;
    table->quantum = (uint8_t)bytes_number(all, HEADER_QUANTUM, 1);
    table->names = part(all, header->names, word);
    table->files = part(all, header->files, word);
    table->pc_tables = part(all, header->pc_tables, word);
    table->records = part(all, header->functions, word);
    struct cursor cursor =
        cursor_at(table->records, header->functions == GO_ABSENT ? HEADER_WORDS + word : 0);
    table->index = cursor_bytes(&cursor, (2 * count + 1) * table->entry_size);
    // The first format has one list of files, whose offset follows the index.
    table->units = header->units == GO_ABSENT ? bytes_from(all, cursor_u32(&cursor))
                                              : part(all, header->units, word);
    return !cursor.failed && sample_is_sound(table);
}
