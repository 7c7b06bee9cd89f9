// The function table (pclntab) of a linked Go file.
#pragma once

#include "go/code.h"
#include "go/data.h"
#include "go/layout.h"

struct go_table {
    struct go_code code;
    const struct go_layout *layout;
    struct go_data *data;
    uint64_t text, function_data; // what the newer formats' offsets count from
    uint8_t entry_size, quantum;
    struct bytes names, units, files, pc_tables, records;
    struct bytes index; // pairs of an entry and a record's offset, and then the end of the code
};

// The magic number of the table at `address`, known or not; 0 if there is no table.
uint32_t go_table_magic(const struct go_data *data, uint64_t address);

// Reads the header at `address`, given the members from `layout` to `function_data`. False if the
// header, or a sample of the functions, makes no sense.
bool go_table_read(struct go_table *table, uint64_t address);
