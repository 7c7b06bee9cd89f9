#include "code/imports.h"

struct relocations {
    const uint8_t *data;
    size_t count, stride, word;
};

static uint64_t field(const struct relocations *table, size_t index, size_t number) {
    return unchecked_word(table->data + index * table->stride + number * table->word, table->word);
}

static uint64_t symbol_of(const struct relocations *table, size_t index) {
    uint64_t info = field(table, index, 1);
    return table->word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
}

// Linkers put the relative relocations first, and a large program has a million of them.
static size_t count_relative(const struct relocations *table) {
    size_t count = table->count && !symbol_of(table, 0) ? table->count : 0;
    return COUNT_WHILE(i, count, field(table, i, 1) == field(table, 0, 1));
}

static void read_section(struct imports *imports, const struct image *image,
                         const struct section *section) {
    if (!section || section->link >= image->sections.count)
        return;
    const struct section *symbols = &image->sections.items[section->link];
    if (symbols->link >= image->sections.count)
        return;
    struct bytes names = image->sections.items[symbols->link].data;
    size_t word = image->arch->word_size, stride = word * (section->type == SHT_RELA ? 3 : 2);
    struct relocations table = {section->data.data, section->data.size / stride, stride, word};
    bool is_plt = strstr(section->name, ".plt");
    for (size_t i = is_plt ? 0 : count_relative(&table); i < table.count; i++) {
        uint64_t index = symbol_of(&table, i);
        struct cursor symbol =
            cursor_at(symbols->data, index * (word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
        const char *name =
            index ? bytes_string(bytes_slice(names, cursor_u32(&symbol), KIB), 0) : "";
        if (name && (index || is_plt))
            map_put_pointer(&imports->names, field(&table, i, 0), name);
    }
}

void imports_free(struct imports *imports) {
    map_free(&imports->names);
}

const char *imports_name(struct imports *imports, const struct image *image, uint64_t slot) {
    static const char *const sections[] = {".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn"};
    for (size_t i = 0; i < COUNT_OF(sections) && !imports->is_read; i++)
        read_section(imports, image, image_section(image, sections[i]));
    imports->is_read = true;
    return map_get_pointer(&imports->names, slot);
}
