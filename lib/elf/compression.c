#include "elf/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

enum { COMPRESS_NONE = 0, COMPRESS_ZLIB = 1, COMPRESS_ZSTD = 2 }; // as in Elf64_Chdr.ch_type

// No debug section shrinks this much, so a larger claim is refused before memory is set aside.
enum { RATIO_MAX = 1100 };
#define EMBEDDED_SIZE_MAX (256 * MIB)

struct stream {
    uint32_t format;
    uint64_t inflated_size;
    struct bytes data;
};

const struct section *debug_section(const struct image *image, const char *name) {
    char old_name[64];
    snprintf(old_name, sizeof old_name, ".z%s", name + 1);
    return image_section(image, name) ?: image_section(image, old_name);
}

bool section_is_compressed(const struct section *section) {
    return section->flags & SHF_COMPRESSED || starts_with(section->name, ".zdebug");
}

static struct stream stream_of(const struct section *section) {
    if (!section_is_compressed(section))
        return (struct stream){COMPRESS_NONE, section->data.size, section->data};
    struct cursor cursor = cursor_at(section->data, 0);
    struct stream stream = {.format = cursor_u32(&cursor)};
    if (section->flags & SHF_COMPRESSED) {
        size_t word = section->is_32_bit ? 4 : 8;
        cursor = cursor_at(section->data, word);
        stream.inflated_size = cursor_unsigned(&cursor, word);
        cursor_unsigned(&cursor, word); // alignment
    } else {
        stream.format = COMPRESS_ZLIB; // those four bytes spell it
        stream.inflated_size = __builtin_bswap64(cursor_u64(&cursor));
    }
    stream.data = cursor_rest(&cursor);
    if (stream.format == COMPRESS_NONE || stream.inflated_size / RATIO_MAX > stream.data.size ||
        cursor.failed)
        stream.inflated_size = 0;
    return stream;
}

uint64_t section_inflated_size(const struct section *section) {
    return stream_of(section).inflated_size;
}

static bool inflate_zlib(struct stream stream, void *out) {
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool ok = state && libdeflate_zlib_decompress(state, stream.data.data, stream.data.size, out,
                                                  stream.inflated_size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return ok;
}

bool section_inflate(const struct section *section, void *out) {
    struct stream stream = stream_of(section);
    if (!stream.inflated_size)
        return false;
    switch (stream.format) {
    case COMPRESS_NONE:
        memcpy(out, stream.data.data, stream.data.size);
        return true;
    case COMPRESS_ZLIB:
        return inflate_zlib(stream, out);
    case COMPRESS_ZSTD:
        return ZSTD_decompress(out, stream.inflated_size, stream.data.data, stream.data.size) ==
               stream.inflated_size;
    default:
        return false;
    }
}

struct image *image_embedded_debug_file(const struct image *image) {
    const struct section *section = image_section(image, ".gnu_debugdata");
    if (!section)
        return NULL;
    // An xz stream does not say its size up front.
    for (size_t room = section->data.size * 16; room <= EMBEDDED_SIZE_MAX; room *= 4) {
        uint8_t *out = alloc_resize(NULL, room, 1);
        uint64_t memory_limit = EMBEDDED_SIZE_MAX;
        size_t read = 0, written = 0;
        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, section->data.data,
                                                    &read, section->data.size, out, &written, room);
        if (result == LZMA_OK)
            return image_adopt(out, written, NULL);
        free(out);
        if (result != LZMA_BUF_ERROR)
            break;
    }
    return NULL;
}
