// An ELF file held in memory: its segments, sections and identity.
#pragma once

#include <elf.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"
#include "model/arch.h"

struct segment {
    uint32_t type, flags;
    uint64_t address, offset, file_size, memory_size;
};

struct section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, size;
    struct bytes data; // empty if the file does not hold it
    bool is_32_bit;
};

// Addresses are the file's own virtual addresses. Every view lives as long as the image.
struct image {
    struct bytes file;
    const struct arch *arch;
    uint16_t type; // ET_*
    uint64_t entry;
    struct bytes build_id;
    VEC(struct segment) segments;
    VEC(struct section) sections;
    struct Elf *elf;
    bool is_mapped;
};

// Maps the file; `fd` stays the caller's. NULL on failure.
struct image *image_open(int fd, struct error *error);
// Takes over `data`, which came from malloc, even on failure.
struct image *image_adopt(void *data, size_t size, struct error *error);
void image_free(struct image *image);

// These give NULL if there is none. A section with no contents in this file counts as none.
const struct section *image_section(const struct image *image, const char *name);
const struct segment *image_segment(const struct image *image, uint32_t type);
const struct segment *image_segment_at(const struct image *image, uint64_t address);

// From the first executable segment to the end of the last; empty if there is none.
struct code_span {
    uint64_t low, size;
} image_code_span(const struct image *image);

// The file's bytes from `address` to the end of its segment.
struct bytes image_bytes_at(const struct image *image, uint64_t address);
