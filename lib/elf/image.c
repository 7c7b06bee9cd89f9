#include "elf/image.h"

#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void read_segments(struct image *image) {
    size_t count = 0;
    elf_getphdrnum(image->elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(image->elf, (int)i, &header); i++)
        vec_push(&image->segments, {header.p_type, header.p_flags, header.p_vaddr, header.p_offset,
                                    header.p_filesz, header.p_memsz});
}

static void read_sections(struct image *image) {
    size_t count = 0, names_index = 0;
    GElf_Shdr header;
    if (elf_getshdrnum(image->elf, &count) || elf_getshdrstrndx(image->elf, &names_index) ||
        !gelf_getshdr(elf_getscn(image->elf, names_index), &header))
        return;
    struct bytes names = bytes_slice(image->file, header.sh_offset, header.sh_size);
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(image->elf, i), &header); i++) {
        uint64_t stored = header.sh_type == SHT_NOBITS ? 0 : header.sh_size;
        vec_push(&image->sections, {.name = bytes_string(names, header.sh_name) ?: "",
                                    .type = header.sh_type,
                                    .link = header.sh_link,
                                    .is_32_bit = image->arch->word_size == 4,
                                    .flags = header.sh_flags,
                                    .address = header.sh_addr,
                                    .size = header.sh_size,
                                    .data = bytes_slice(image->file, header.sh_offset, stored)});
    }
}

static struct bytes build_id_in(struct bytes notes) {
    for (struct cursor cursor = cursor_at(notes, 0); cursor_left(&cursor);) {
        uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct bytes name = cursor_bytes(&cursor, roundup(name_size, 4));
        struct bytes value = cursor_bytes(&cursor, size);
        if (type == NT_GNU_BUILD_ID && bytes_equal(name, (struct bytes){(uint8_t *)"GNU", 4}))
            return value;
        cursor_bytes(&cursor, -size % 4);
    }
    return (struct bytes){0};
}

// A debug file's segments may point nowhere, and a stripped file may have no sections.
static void read_build_id(struct image *image) {
    vec_each (section, &image->sections)
        if (section->type == SHT_NOTE && !image->build_id.size)
            image->build_id = build_id_in(section->data);
    vec_each (segment, &image->segments)
        if (segment->type == PT_NOTE && !image->build_id.size)
            image->build_id =
                build_id_in(bytes_slice(image->file, segment->offset, segment->file_size));
}

static bool parse(struct image *image, struct error *error) {
    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)image->file.data, image->file.size);
    GElf_Ehdr header;
    if (!gelf_getehdr(image->elf, &header))
        return fail(error, "not an ELF file");
    image->arch = arch_of_elf_header(image->file, error);
    if (!image->arch)
        return false;
    image->type = header.e_type;
    image->entry = header.e_entry;
    read_segments(image);
    read_sections(image);
    read_build_id(image);
    return true;
}

static struct image *create(void *data, size_t size, bool is_mapped, struct error *error) {
    struct image *image = NEW(struct image);
    image->file = (struct bytes){data, size};
    image->is_mapped = is_mapped;
    if (parse(image, error))
        return image;
    image_free(image);
    return NULL;
}

struct image *image_open(int fd, struct error *error) {
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size) {
        error_set(error, ERROR_OTHER, "not an ELF file");
        return NULL;
    }
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED) {
        error_set(error, ERROR_OTHER, "cannot map the file: %m");
        return NULL;
    }
    return create(data, (size_t)status.st_size, true, error);
}

struct image *image_adopt(void *data, size_t size, struct error *error) {
    return create(data, size, false, error);
}

void image_free(struct image *image) {
    if (!image)
        return;
    elf_end(image->elf);
    if (image->is_mapped)
        munmap((void *)image->file.data, image->file.size);
    else
        free((void *)image->file.data);
    vec_free(&image->segments);
    vec_free(&image->sections);
    free(image);
}

const struct section *image_section(const struct image *image, const char *name) {
    vec_each (section, &image->sections)
        if (section->data.size && strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct segment *image_segment(const struct image *image, uint32_t type) {
    vec_each (segment, &image->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

const struct segment *image_segment_at(const struct image *image, uint64_t address) {
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
            return segment;
    return NULL;
}

struct code_span image_code_span(const struct image *image) {
    uint64_t low = UINT64_MAX, high = 0;
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && segment->flags & PF_X) {
            low = MIN(low, segment->address);
            high = MAX(high, segment->address + segment->memory_size);
        }
    return (struct code_span){low, high > low ? high - low : 0};
}

struct bytes image_bytes_at(const struct image *image, uint64_t address) {
    const struct segment *segment = image_segment_at(image, address);
    if (!segment)
        return (struct bytes){0};
    return bytes_slice(bytes_slice(image->file, segment->offset, segment->file_size),
                       address - segment->address, UINT64_MAX);
}
