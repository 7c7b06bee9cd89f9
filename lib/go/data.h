// The initial data of a linked Go file, with pointers as they would be if it were loaded unmoved.
#pragma once

#include "base/map.h"
#include "elf/image.h"

struct go_data {
    const struct image *image;
    size_t word; // its size
    // Some linkers leave a pointer zero and give its value only in a relocation.
    struct map unwritten;
    bool has_unwritten;
};

void go_data_free(struct go_data *data);

// These give 0 or nothing for what is not in the file.
uint64_t go_data_number(const struct go_data *data, uint64_t address, size_t size);
struct bytes go_data_bytes(const struct go_data *data, uint64_t address, uint64_t size);
// Meant for pointers that are not nil: the first zero costs a pass over the relocations.
uint64_t go_data_pointer(struct go_data *data, uint64_t address);
// The contents of the string or slice whose header is at `address`.
struct bytes go_data_slice(struct go_data *data, uint64_t address, size_t item_size);
