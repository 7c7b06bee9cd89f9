#include "dwarf/reader.h"

// libdw has no use for the index of a package: it is handed one unit at a time.
enum { SHOWN_PARTS = DEBUG_CU_INDEX, FIRST_PART = 2 };

// An ELF file whose sections hold one byte each, until libelf is told where the real bytes are.
struct shell {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_PART + SHOWN_PARTS]; // the null section and the names come first
    char names[256];
};

static struct shell *make_shell(const struct bytes parts[DEBUG_PART_COUNT]) {
    struct shell *shell = NEW(struct shell);
    shell->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct shell, sections),
        .e_ehsize = sizeof shell->header,
        .e_shentsize = sizeof *shell->sections,
        .e_shnum = COUNT_OF(shell->sections),
        .e_shstrndx = 1};
    shell->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                      .sh_offset = offsetof(struct shell, names),
                                      .sh_size = sizeof shell->names};
    char *name = shell->names + 1;
    for (size_t part = 0; part < SHOWN_PARTS; part++) {
        // libdw refuses a file with neither units nor lines, but dwz may share strings alone.
        if (!parts[part].size && part != DEBUG_LINE)
            continue;
        shell->sections[FIRST_PART + part] =
            (Elf64_Shdr){.sh_name = (uint32_t)(name - shell->names),
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = offsetof(struct shell, names),
                         .sh_size = 1};
        name = stpcpy(name, debug_part_name(part)) + 1;
    }
    return shell;
}

// libdw 0.188 hands out strings without checking that they end.
static struct bytes whole_strings(struct bytes strings) {
    while (strings.size && strings.data[strings.size - 1])
        strings.size--;
    return strings;
}

// libdw 0.188 asks libelf for the first view of a section, and later versions for the second.
static void point_at(Elf_Scn *section, struct bytes bytes) {
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (views[i] && bytes.size) {
            views[i]->d_buf = (void *)bytes.data;
            views[i]->d_size = bytes.size;
        }
}

bool die_reader_open(struct die_reader *reader, const struct bytes parts[DEBUG_PART_COUNT]) {
    elf_version(EV_CURRENT);
    *reader = (struct die_reader){.shell = make_shell(parts),
                                  .dies = parts[DEBUG_INFO],
                                  .abbreviations = parts[DEBUG_ABBREV]};
    reader->elf = elf_memory((char *)reader->shell, sizeof *reader->shell);
    for (size_t part = 0; part < SHOWN_PARTS; part++) {
        bool is_text = part == DEBUG_STR || part == DEBUG_LINE_STR;
        point_at(elf_getscn(reader->elf, FIRST_PART + part),
                 is_text ? whole_strings(parts[part]) : parts[part]);
    }
    reader->dwarf = reader->elf ? dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL) : NULL;
    if (!reader->dwarf)
        die_reader_close(reader);
    return reader->dwarf;
}

void die_reader_close(struct die_reader *reader) {
    dwarf_end(reader->dwarf);
    elf_end(reader->elf);
    free(reader->shell);
    *reader = (struct die_reader){0};
}

const char *die_text(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}
