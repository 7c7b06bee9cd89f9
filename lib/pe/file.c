#include "pe/file.h"

enum { COFF_SYMBOL_SIZE = 18 };
enum { EXPORTS = 0, FUNCTIONS = 3, DEBUG_ENTRIES = 6 }; // places in the list of directories

struct coff_header {
    uint16_t machine, section_count;
    uint32_t time, symbols_offset, symbol_count;
    uint16_t optional_size, flags;
};

struct section_header {
    char name[8];
    uint32_t memory_size, address, file_size, offset;
    uint32_t relocations_and_lines[3];
    uint32_t flags;
};

struct directory {
    uint32_t address, size;
};

bool is_pe_file(struct bytes file) {
    return bytes_start_with(file, "MZ");
}

// A name of over eight characters, as DWARF's are, is "/" and its offset among the strings.
static const char *section_name(struct pe_file *pe, const struct section_header *header) {
    char *name = memcpy(pe->section_names[pe->image->sections.count], header->name, 8);
    return *name == '/' ? bytes_string(pe->coff_strings, strtoul(name + 1, NULL, 10)) ?: name
                        : name;
}

// False if the file ends before the section does.
static bool add_section(struct pe_file *pe, const struct section_header *header) {
    enum { MAY_EXECUTE = 0x20000000 };
    struct image *image = pe->image;
    bool is_code = header->flags & MAY_EXECUTE;
    uint32_t size = header->memory_size ?: header->file_size, stored = MIN(size, header->file_size);
    vec_push(&image->segments,
             {PT_LOAD, PF_R | (is_code ? PF_X : 0), header->address, header->offset, stored, size});
    vec_push(&image->sections, {.name = section_name(pe, header),
                                .type = SHT_PROGBITS,
                                .flags = is_code ? SHF_EXECINSTR : 0,
                                .address = pe->preferred_base + header->address,
                                .size = size,
                                .data = bytes_slice(image->file, header->offset, stored)});
    return vec_last(&image->sections)->data.size == stored;
}

static struct directory directory_at(struct bytes directories, size_t place) {
    struct directory directory = {0};
    struct cursor cursor = cursor_at(directories, place * sizeof directory);
    cursor_copy(&cursor, &directory, sizeof directory);
    return directory;
}

static struct bytes contents_of(const struct pe_file *pe, struct directory directory) {
    return bytes_slice(image_bytes_at(pe->image, directory.address), 0, directory.size);
}

static void find_pdb_link(struct pe_file *pe, struct bytes entries) {
    enum { CODEVIEW = 2, RSDS = 0x53445352, IDENTITY_SIZE = 20 };
    struct {
        uint32_t flags, time, version, type, size, address, offset;
    } entry;
    for (struct cursor cursor = cursor_at(entries, 0);
         cursor_copy(&cursor, &entry, sizeof entry);) {
        struct cursor link = cursor_at(bytes_slice(pe->image->file, entry.offset, entry.size), 0);
        if (entry.type != CODEVIEW || cursor_u32(&link) != RSDS)
            continue;
        pe->image->build_id = cursor_bytes(&link, IDENTITY_SIZE);
        const char *path = cursor_string(&link);
        pe->pdb_path = *path ? path : NULL;
        return;
    }
}

// Gives the directories. The two forms of the header differ in the width of an address.
static struct bytes read_optional_header(struct pe_file *pe, struct bytes header) {
    struct cursor cursor = cursor_at(header, 0);
    bool is_64_bit = cursor_u16(&cursor) == 0x20b;
    cursor = cursor_at(header, is_64_bit ? 24 : 28);
    pe->preferred_base = cursor_unsigned(&cursor, is_64_bit ? 8 : 4);
    cursor = cursor_at(header, is_64_bit ? 108 : 92);
    uint64_t count = cursor_u32(&cursor);
    return bytes_slice(cursor_rest(&cursor), 0, count * sizeof(struct directory));
}

static bool parse(struct pe_file *pe, struct error *error) {
    enum { HEADER_POINTER = 0x3c, SIGNATURE = 0x4550, SECTIONS_MAX = 1024 };
    struct bytes file = pe->image->file;
    struct cursor cursor = cursor_at(file, HEADER_POINTER);
    cursor = cursor_at(file, cursor_u32(&cursor));
    struct coff_header header;
    if (!is_pe_file(file) || cursor_u32(&cursor) != SIGNATURE ||
        !cursor_copy(&cursor, &header, sizeof header))
        return fail(error, "not a PE file, or a truncated one: it has no PE header");
    if (header.section_count > SECTIONS_MAX)
        return fail(error, "the PE file is corrupt: it claims %u sections", header.section_count);
    pe->machine = header.machine;
    pe->image->arch = pe->machine == PE_MACHINE_X86_64 ? &arch_x86_64 : NULL;
    if (header.symbols_offset) {
        struct cursor symbols = cursor_at(file, header.symbols_offset);
        pe->coff_symbols = cursor_bytes(&symbols, (uint64_t)header.symbol_count * COFF_SYMBOL_SIZE);
        pe->coff_strings = cursor_rest(&symbols);
    }
    struct bytes directories =
        read_optional_header(pe, cursor_bytes(&cursor, header.optional_size));
    pe->section_names = alloc_zeroed(header.section_count, sizeof *pe->section_names);
    struct section_header section;
    for (size_t i = 0; i < header.section_count; i++)
        if (!cursor_copy(&cursor, &section, sizeof section) || !add_section(pe, &section))
            return fail(error, "the PE file is truncated: it ends before its sections do");
    struct directory exports = directory_at(directories, EXPORTS);
    pe->exports = exports.address;
    pe->exports_size = exports.size;
    if (pe->image->arch)
        pe->functions = contents_of(pe, directory_at(directories, FUNCTIONS));
    find_pdb_link(pe, contents_of(pe, directory_at(directories, DEBUG_ENTRIES)));
    return true;
}

struct pe_file *pe_open(struct bytes file, bool is_mapped, struct error *error) {
    struct pe_file *pe = NEW(struct pe_file);
    pe->image = NEW(struct image);
    *pe->image = (struct image){.file = file, .type = ET_DYN, .is_mapped = is_mapped};
    if (parse(pe, error))
        return pe;
    image_free(pe->image);
    pe_free(pe);
    return NULL;
}

void pe_free(struct pe_file *pe) {
    if (pe)
        free(pe->section_names);
    free(pe);
}
