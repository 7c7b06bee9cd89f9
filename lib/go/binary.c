#include "go/binary.h"

#define BUILD_INFO_MAGIC "\xff Go buildinf:"

enum {
    BUILD_INFO_FLAGS = 15,
    BUILD_INFO_POINTER = 16,
    BUILD_INFO_TEXT = 32,
    BUILD_INFO_INLINE = 2
};
enum { FIRST_WITH_BUILD_INFO = 13, TEXT_SECTION_WORDS = 3, SLICE_WORDS = 3 };

static bool has_go_note(const struct image *image) {
    static const char build_id[] = "\4\0\0\0Go\0"; // the note's type, and its padded name
    vec_each (segment, &image->segments) {
        struct bytes notes = bytes_slice(image->file, segment->offset, segment->file_size);
        if (segment->type == PT_NOTE && notes.size &&
            memmem(notes.data, notes.size, build_id, sizeof build_id))
            return true;
    }
    return false;
}

bool go_is_in(const struct image *image) {
    if (!image->sections.count)
        return has_go_note(image);
    return image_section(image, ".noptrdata") || image_section(image, ".gopclntab");
}

// Calls `search` on the named section, or without one on each writable segment, until it gives an
// address.
static uint64_t search_data(struct go_binary *binary, const struct section *section,
                            uint64_t (*search)(struct go_binary *binary, uint64_t address,
                                               struct bytes bytes)) {
    const struct image *image = binary->data.image;
    if (section)
        return search(binary, section->address, section->data);
    uint64_t found = 0;
    vec_each (segment, &image->segments)
        if (!found && segment->type == PT_LOAD && segment->flags & PF_W)
            found = search(binary, segment->address, image_bytes_at(image, segment->address));
    return found;
}

static uint64_t search_build_info(struct go_binary *binary, uint64_t address, struct bytes bytes) {
    (void)binary;
    const uint8_t *found =
        bytes.size ? memmem(bytes.data, bytes.size, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC))
                   : NULL;
    return found ? address + (uint64_t)(found - bytes.data) : 0;
}

// The N of Go 1.N: 0 if the file is too old to say, and the newest known if it says something else.
static unsigned read_version(struct go_binary *binary) {
    struct go_data *data = &binary->data;
    uint64_t info =
        search_data(binary, image_section(data->image, ".go.buildinfo"), search_build_info);
    if (!info)
        return 0;
    struct bytes text;
    if (go_data_number(data, info + BUILD_INFO_FLAGS, 1) & BUILD_INFO_INLINE) {
        struct cursor cursor = cursor_at(image_bytes_at(data->image, info), BUILD_INFO_TEXT);
        text = cursor_bytes(&cursor, cursor_uleb(&cursor));
    } else {
        text = go_data_slice(data, go_data_pointer(data, info + BUILD_INFO_POINTER), 1);
    }
    for (size_t i = 0; i < MIN(text.size, sizeof binary->version - 1); i++)
        binary->version[i] = text.data[i] >= ' ' && text.data[i] <= '~' ? (char)text.data[i] : '?';
    const char *number = strstr(binary->version, "go1.");
    unsigned long minor = number ? strtoul(number + strlen("go1."), NULL, 10) : 0;
    return minor >= FIRST_WITH_BUILD_INFO ? (unsigned)MIN(minor, UINT8_MAX) : GO_NEWEST_KNOWN;
}

static bool is_full_slice(struct bytes bytes, uint64_t offset, size_t word) {
    uint64_t length = bytes_number(bytes, offset + word, word);
    return length && length <= UINT32_MAX && length == bytes_number(bytes, offset + 2 * word, word);
}

// `moduledata` starts with the table's address. That begins a run of slices in the first format,
// and comes just before one in the others.
static uint64_t search_module(struct go_binary *binary, uint64_t address, struct bytes bytes) {
    size_t word = binary->data.word;
    for (uint64_t at = -address % word; at < bytes.size; at += word) {
        if (!is_full_slice(bytes, at, word) ||
            !is_full_slice(bytes, at + SLICE_WORDS * word, word) ||
            !is_full_slice(bytes, at + 2 * SLICE_WORDS * word, word))
            continue;
        for (uint64_t start = address + at - word; start <= address + at; start += word) {
            // What precedes the first format's `moduledata` may well be nil.
            bool is_written = go_data_number(&binary->data, address + at, word);
            uint64_t table = is_written ? go_data_number(&binary->data, start, word)
                                        : go_data_pointer(&binary->data, start);
            if (go_table_magic(&binary->data, table))
                return start;
        }
    }
    return 0;
}

static uint64_t module_pointer(struct go_binary *binary, uint64_t module, unsigned index) {
    return go_data_pointer(&binary->data, module + index * binary->data.word);
}

// The list of code sections follows every field that a version has moved, so finding it where it
// is expected vouches for them.
static bool read_module(struct go_binary *binary, uint64_t module) {
    const struct go_module_layout *layout = &binary->table.layout->module;
    struct go_data *data = &binary->data;
    size_t word = data->word;
    uint64_t text = module_pointer(binary, module, layout->text);
    uint64_t sections = module_pointer(binary, module, layout->text_sections);
    uint64_t slice = module + layout->text_sections * word;
    struct bytes list = go_data_slice(data, slice, TEXT_SECTION_WORDS * word);
    for (uint64_t at = 0; at < list.size; at += TEXT_SECTION_WORDS * word)
        if (go_data_pointer(data, sections + at + 2 * word) != text + bytes_number(list, at, word))
            return false;
    if (!list.size)
        return false;
    binary->table.text = text;
    if (layout->function_data != GO_ABSENT)
        binary->table.function_data = module_pointer(binary, module, layout->function_data);
    binary->variables = (struct go_span){module_pointer(binary, module, layout->text + 4),
                                         module_pointer(binary, module, layout->text + 5)};
    binary->zeroed_variables = (struct go_span){module_pointer(binary, module, layout->text + 6),
                                                module_pointer(binary, module, layout->text + 7)};
    binary->types = module_pointer(binary, module, layout->types);
    binary->type_links = go_data_slice(data, slice + SLICE_WORDS * word, 4);
    return true;
}

static bool try_layout(struct go_binary *binary, const struct go_layout *layout, uint64_t module,
                       uint64_t table) {
    binary->table = (struct go_table){.layout = layout, .data = &binary->data};
    // Where entries are addresses the table stands alone.
    bool has_module = module && read_module(binary, module);
    if ((!has_module && !layout->function.has_addresses) || !go_table_read(&binary->table, table))
        return false;
    struct go_function marker;
    return !layout->marker || !*layout->marker ||
           go_function_named(&binary->table.code, layout->marker, &marker);
}

void go_binary_blame(const struct go_binary *binary, const char *part, struct error *error) {
    if (binary->is_too_new)
        error_set(error, ERROR_UNSUPPORTED,
                  "%s is newer than Go 1.%d, the newest known, and its %s is not understood",
                  binary->version, GO_NEWEST_KNOWN, part);
    else
        error_set(error, ERROR_OTHER, "Go's %s is damaged", part);
}

static bool read_binary(struct go_binary *binary, struct error *error) {
    const struct image *image = binary->data.image;
    unsigned minor = read_version(binary);
    binary->is_too_new = minor > GO_NEWEST_KNOWN;
    const struct section *home = image_section(image, ".go.module");
    uint64_t module =
        search_data(binary, home ?: image_section(image, ".noptrdata"), search_module);
    const struct section *section = image_section(image, ".gopclntab");
    uint64_t table = module ? module_pointer(binary, module, 0) : section ? section->address : 0;
    uint32_t magic = go_table_magic(&binary->data, table);

    bool is_known = false;
    const struct go_layout *layout;
    for (size_t i = 0; (layout = go_layout_at(i)); i++) {
        if (layout->magic != magic)
            continue;
        is_known = true;
        // Only the first format is old enough to have no stated version.
        bool fits = minor ? layout->since <= minor && !layout->marker
                          : layout->marker || layout->header.names != GO_ABSENT;
        if (fits && try_layout(binary, layout, module, table))
            return true;
    }
    if (magic && !is_known)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "Go's function table has the unknown format %#x (%s); the newest known is "
                       "that of Go 1.%d",
                       magic, *binary->version ? binary->version : "no version stated",
                       GO_NEWEST_KNOWN);
    go_binary_blame(binary, "function table", error);
    return false;
}

struct go_binary *go_binary_open(const struct image *image, struct error *error) {
    struct go_binary *binary = NEW(struct go_binary);
    binary->data = (struct go_data){image, image->arch->word_size};
    if (read_binary(binary, error))
        return binary;
    go_binary_free(binary);
    return NULL;
}

void go_binary_free(struct go_binary *binary) {
    if (!binary)
        return;
    go_data_free(&binary->data);
    free(binary);
}
