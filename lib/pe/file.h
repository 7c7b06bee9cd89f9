// A Windows executable or DLL. Addresses are relative ones (RVAs).
#pragma once

#include "elf/image.h"

enum { PE_MACHINE_X86_64 = 0x8664 };

struct pe_file {
    // Its sections in the form that ELF has, so that code, DWARF and mappings are handled alike.
    // Segments go by relative address, and sections, like its DWARF, by the preferred one. The
    // build id is the GUID and the age of its PDB. There is an `arch` for x86-64 only.
    struct image *image;
    uint16_t machine;
    uint64_t preferred_base;
    struct bytes functions; // .pdata, for x86-64
    uint32_t exports, exports_size;
    struct bytes coff_symbols, coff_strings;
    const char *pdb_path; // as the linker saw it, or NULL
    char (*section_names)[9];
};

bool is_pe_file(struct bytes file);

// The image takes over `file`, even on failure. That came from mmap or else from malloc.
struct pe_file *pe_open(struct bytes file, bool is_mapped, struct error *error);
// It leaves the image to the caller.
void pe_free(struct pe_file *pe);
