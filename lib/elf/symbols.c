#include "elf/symbols.h"

// Symbols are chained into buckets by address in a single pass. Sorting them would take longer
// than all the rest of a small snapshot.
struct symbol_table {
    const struct image *image;
    struct bytes entries, names;
    size_t count, entry_size;
    struct code_span code;
    uint64_t largest;
    unsigned shift;
    bool has_locals;
    uint32_t *buckets, *next; // entry indexes; entry 0 is never a symbol, and ends a chain
};

static inline Elf64_Sym entry_at(const struct symbol_table *table, size_t index) {
    const uint8_t *at = table->entries.data + index * table->entry_size;
    Elf64_Sym entry;
    Elf32_Sym narrow;
    if (table->entry_size == sizeof entry)
        return *(Elf64_Sym *)memcpy(&entry, at, sizeof entry);
    memcpy(&narrow, at, sizeof narrow);
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}

// NULL for Arm's $x and $d, which only mark where code and data begin.
static const char *name_of(const struct symbol_table *table, const Elf64_Sym *entry) {
    const char *name = bytes_string(table->names, entry->st_name);
    return name && *name == '$' && !entry->st_size ? NULL : name;
}

// Assembly often leaves out the type.
static bool is_code(const Elf64_Sym *entry) {
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && entry->st_name &&
           entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

static bool use_section(struct symbol_table *table, const struct image *image, uint32_t type) {
    vec_each (section, &image->sections)
        if (section->type == type && section->data.size && section->link < image->sections.count) {
            table->entries = section->data;
            table->names = image->sections.items[section->link].data;
            return true;
        }
    return false;
}

// A GNU hash table has no count: the last symbol ends the chain that starts last.
static uint64_t count_in_gnu_hash(struct bytes hash, size_t word) {
    struct cursor cursor = cursor_at(hash, 0);
    uint64_t buckets = cursor_u32(&cursor), first = cursor_u32(&cursor);
    uint64_t filter_words = cursor_u32(&cursor), last = 0;
    cursor_bytes(&cursor, 4 + filter_words * word);
    for (; buckets && !cursor.failed; buckets--) {
        uint32_t start = cursor_u32(&cursor);
        last = MAX(last, start);
    }
    if (last < first)
        return first;
    cursor_bytes(&cursor, (last - first) * 4);
    while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return last + 1;
}

static bool use_dynamic_segment(struct symbol_table *table, const struct image *image,
                                uint64_t bias) {
    const struct segment *dynamic = image_segment(image, PT_DYNAMIC);
    if (!dynamic)
        return false;
    uint64_t count = 0;
    size_t word = image->arch->word_size;
    struct cursor cursor = cursor_at(image_bytes_at(image, dynamic->address), 0);
    for (uint64_t tag; (tag = cursor_unsigned(&cursor, word)) != DT_NULL;) {
        uint64_t address = cursor_unsigned(&cursor, word);
        // glibc's loader relocates these in memory; musl's does not.
        struct bytes data = image_bytes_at(image, address >= bias ? address - bias : address);
        struct cursor hash = cursor_at(data, 4);
        if (tag == DT_SYMTAB)
            table->entries = data;
        else if (tag == DT_STRTAB)
            table->names = data;
        else if (tag == DT_HASH)
            count = cursor_u32(&hash);
        else if (tag == DT_GNU_HASH)
            count = count_in_gnu_hash(data, word);
    }
    table->entries = bytes_slice(table->entries, 0, count * table->entry_size);
    return table->entries.size;
}

static void fill_buckets(struct symbol_table *table) {
    while (table->code.size >> table->shift > table->count / 4 + 1)
        table->shift++;
    table->buckets = NEW_ARRAY(uint32_t, (table->code.size >> table->shift) + 1);
    table->next = alloc_resize(NULL, table->count, sizeof *table->next);
    for (uint32_t i = 1; i < table->count; i++) {
        Elf64_Sym entry = entry_at(table, i);
        uint64_t offset = entry.st_value - table->code.low;
        if (offset >= table->code.size || !is_code(&entry))
            continue;
        table->next[i] = table->buckets[offset >> table->shift];
        table->buckets[offset >> table->shift] = i;
        table->largest = MAX(table->largest, entry.st_size);
        table->has_locals |= entry.st_info == ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
    }
}

struct symbol_table *symbol_table_new(const struct image *image, uint64_t bias) {
    struct symbol_table *table = NEW(struct symbol_table);
    table->entry_size = image->arch->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    if (!use_section(table, image, SHT_SYMTAB) && !use_section(table, image, SHT_DYNSYM) &&
        !use_dynamic_segment(table, image, bias)) {
        free(table);
        return NULL;
    }
    table->count = MIN(table->entries.size / table->entry_size, UINT32_MAX);
    table->image = image;
    table->code = image_code_span(image);
    fill_buckets(table);
    return table;
}

void symbol_table_free(struct symbol_table *table) {
    if (!table)
        return;
    free(table->buckets);
    free(table->next);
    free(table);
}

// Lower is better: `read` over `__libc_read` and `__GI___read`.
static uint64_t alias_rank(const Elf64_Sym *entry, const char *name) {
    uint64_t is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
    return is_local << 48 | (uint64_t)MIN(strspn(name, "_"), 255) << 32 | strcspn(name, "@");
}

bool symbol_table_find(const struct symbol_table *table, uint64_t address, struct symbol *found) {
    if (!table || address - table->code.low >= table->code.size)
        return false;
    uint64_t offset = address - table->code.low, best_rank = 0;
    size_t lowest = (offset - MIN(offset, table->largest)) >> table->shift;
    struct symbol best = {0};
    for (size_t bucket = (offset >> table->shift) + 1; bucket-- > lowest && !best.size;)
        for (uint32_t i = table->buckets[bucket]; i; i = table->next[i]) {
            Elf64_Sym entry = entry_at(table, i);
            if (address - entry.st_value >= MAX(entry.st_size, 1) || entry.st_value > address)
                continue;
            const char *name = name_of(table, &entry);
            if (!name || (best.size && (!entry.st_size || entry.st_value < best.address)))
                continue;
            uint64_t rank = alias_rank(&entry, name);
            bool is_alias =
                best.name && entry.st_value == best.address && !entry.st_size == !best.size;
            if (is_alias && rank > best_rank)
                continue;
            best = (struct symbol){name, entry.st_value, entry.st_size};
            best_rank = rank;
        }
    *found = best;
    return best.name;
}

bool symbol_table_find_label(const struct symbol_table *table, uint64_t address,
                             struct symbol *found) {
    enum { DISTANCE_MAX = 4096 };
    if (!table || address - table->code.low >= table->code.size || !table->has_locals)
        return false;
    uint64_t offset = address - table->code.low;
    size_t lowest = (offset - MIN(offset, DISTANCE_MAX)) >> table->shift;
    Elf64_Sym nearest = {0};
    for (size_t bucket = (offset >> table->shift) + 1; bucket-- > lowest && !nearest.st_name;)
        for (uint32_t i = table->buckets[bucket]; i; i = table->next[i]) {
            Elf64_Sym entry = entry_at(table, i);
            bool is_function =
                ELF64_ST_TYPE(entry.st_info) == STT_FUNC || entry.st_value == table->image->entry;
            if (is_function && entry.st_value <= address && entry.st_value >= nearest.st_value)
                nearest = entry;
        }
    if (!nearest.st_name || nearest.st_shndx >= table->image->sections.count)
        return false;
    const struct section *section = &table->image->sections.items[nearest.st_shndx];
    return address - nearest.st_value < DISTANCE_MAX &&
           address - section->address < section->size &&
           symbol_table_find(table, nearest.st_value, found) && !found->size;
}

bool symbol_table_find_variable(const struct symbol_table *table, uint64_t address,
                                struct symbol *found) {
    for (size_t i = 1; i < symbol_table_count(table); i++) {
        Elf64_Sym entry = entry_at(table, i);
        if (address - entry.st_value < entry.st_size &&
            ELF64_ST_TYPE(entry.st_info) == STT_OBJECT) {
            *found = (struct symbol){bytes_string(table->names, entry.st_name), entry.st_value,
                                     entry.st_size};
            return found->name;
        }
    }
    return false;
}

size_t symbol_table_count(const struct symbol_table *table) {
    return table ? table->count : 0;
}

bool symbol_table_get(const struct symbol_table *table, size_t index, struct symbol *symbol) {
    Elf64_Sym entry = entry_at(table, index);
    *symbol = (struct symbol){name_of(table, &entry), entry.st_value, entry.st_size};
    return symbol->name && is_code(&entry) && entry.st_value - table->code.low < table->code.size;
}
