// libdw over sections that we choose. It sees no file and no link to one, so it never opens a path
// that a binary names, and the sections may come from a package or from a file that is not ELF.
#pragma once

#include <elfutils/libdw.h>

#include "dwarf/sections.h"

// A zeroed one is closed.
struct die_reader {
    Dwarf *dwarf;
    Elf *elf;
    struct shell *shell;
    struct bytes dies, abbreviations;
};

// The bytes must outlive the reader.
bool die_reader_open(struct die_reader *reader, const struct bytes parts[DEBUG_PART_COUNT]);
void die_reader_close(struct die_reader *reader);

// NULL if the DIE has no such attribute.
const char *die_text(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
