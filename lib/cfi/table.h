// Finds the FDE for an address in one section of an ELF file.
#pragma once

#include "cfi/entry.h"
#include "elf/image.h"

// Each gives NULL if the image has no such section. The image must outlive the table.
struct cfi_table *cfi_table_from_eh_frame(const struct image *image);
struct cfi_table *cfi_table_from_debug_frame(const struct image *image);
void cfi_table_free(struct cfi_table *table);

// `table` may be NULL. The FDE lives as long as the table.
bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde);

// For reading every record in turn.
const struct cfi_section *cfi_table_section(const struct cfi_table *table);
