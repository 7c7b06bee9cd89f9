#include "go/types.h"

// Offsets in a descriptor, the same in every version.
#define WORD (binary->data.word)
#define TYPE_SIZE 0
#define TYPE_FLAGS (2 * WORD + 4)
#define TYPE_KIND (2 * WORD + 7)
#define TYPE_NAME (4 * WORD + 8)
#define POINTER_ELEMENT (4 * WORD + 16)
#define STRUCT_FIELDS (5 * WORD + 16)
#define FIELD_NAME 0
#define FIELD_TYPE WORD
#define FIELD_OFFSET (2 * WORD)
#define FIELD_SIZE (3 * WORD)

enum { KIND_MASK = 31, KIND_POINTER = 22, KIND_STRUCT = 25 };
enum { FLAG_EXTRA_STAR = 2 }; // T shares the name of *T

static struct bytes name_at(const struct go_binary *binary, uint64_t address) {
    struct cursor cursor = cursor_at(image_bytes_at(binary->data.image, address), 1);
    uint64_t size = binary->table.layout->has_short_names ? cursor_uleb(&cursor)
                                                          : __builtin_bswap16(cursor_u16(&cursor));
    return cursor_bytes(&cursor, size);
}

static bool has_kind(const struct go_binary *binary, uint64_t type, unsigned kind) {
    return type && (go_data_number(&binary->data, type + TYPE_KIND, 1) & KIND_MASK) == kind;
}

static int compare_name(const struct go_binary *binary, uint64_t type, const char *wanted) {
    const struct go_data *data = &binary->data;
    struct bytes name = name_at(binary, binary->types + go_data_number(data, type + TYPE_NAME, 4));
    if (go_data_number(data, type + TYPE_FLAGS, 1) & FLAG_EXTRA_STAR)
        name = bytes_from(name, 1);
    size_t size = strlen(wanted);
    int order = name.size ? memcmp(name.data, wanted, MIN(name.size, size)) : 0;
    return order ?: COMPARE(name.size, size);
}

static uint64_t linked_type(const struct go_binary *binary, size_t link) {
    return binary->types + bytes_number(binary->type_links, link * 4, 4);
}

// The linker sorts the links by name, since package reflect searches them too.
uint64_t go_pointer_type(struct go_binary *binary, const char *name) {
    size_t count = binary->type_links.size / 4;
    size_t link = COUNT_WHILE(i, count, compare_name(binary, linked_type(binary, i), name) < 0);
    uint64_t type = linked_type(binary, link);
    return link < count && compare_name(binary, type, name) == 0 ? type : 0;
}

uint64_t go_type_element(struct go_binary *binary, uint64_t pointer_type) {
    return has_kind(binary, pointer_type, KIND_POINTER)
               ? go_data_pointer(&binary->data, pointer_type + POINTER_ELEMENT)
               : 0;
}

static bool own_field(struct go_binary *binary, uint64_t type, struct bytes name,
                      struct go_field *field) {
    if (!has_kind(binary, type, KIND_STRUCT))
        return false;
    struct go_data *data = &binary->data;
    uint64_t first = go_data_pointer(data, type + STRUCT_FIELDS);
    uint64_t end = first + go_data_slice(data, type + STRUCT_FIELDS, FIELD_SIZE).size;
    for (uint64_t at = first; at < end; at += FIELD_SIZE) {
        if (!bytes_equal(name_at(binary, go_data_pointer(data, at + FIELD_NAME)), name))
            continue;
        field->type = go_data_pointer(data, at + FIELD_TYPE);
        field->offset =
            go_data_number(data, at + FIELD_OFFSET, WORD) >> binary->table.layout->field_shift;
        field->size = go_data_number(data, field->type + TYPE_SIZE, WORD);
        uint64_t whole = go_data_number(data, type + TYPE_SIZE, WORD);
        return field->size <= whole && field->offset <= whole - field->size;
    }
    return false;
}

bool go_type_field(struct go_binary *binary, uint64_t type, const char *path,
                   struct go_field *field) {
    for (uint64_t outer = 0;; outer = field->offset, type = field->type, path++) {
        size_t size = strcspn(path, ".");
        if (!own_field(binary, type, (struct bytes){(const uint8_t *)path, size}, field))
            return false;
        field->offset += outer;
        path += size;
        if (!*path)
            return true;
    }
}
