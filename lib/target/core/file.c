#include "target/core/file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/map.h"

#define PAGE (4 * KIB)
#define CHUNK (128 * KIB)
// So much is kept without having been asked for, which spares a small core any second pass.
#define UNASKED_MAX (16 * MIB)

struct core_file {
    int fd;
    uint64_t size;
    const int64_t *deadline;
    // The rest is for a compressed file.
    ZSTD_DStream *stream;
    ZSTD_inBuffer input;
    uint64_t input_offset;
    uint64_t chunk_offset, chunk_size; // what was inflated last
    struct map pages;                  // by number
    uint64_t kept_up_to;               // a page below this that is not in the map is all zeros
    struct arena arena;
    const char *problem;
    uint8_t compressed[CHUNK], chunk[CHUNK];
};

static const uint8_t zero_page[PAGE];

static const char *other_compression(const char *magic) {
    static const char *const kinds[][2] = {
        {"\x1f\x8b", "gzip"}, {"\xfd\x37zXZ", "xz"}, {"\x04\x22\x4d\x18", "lz4"}, {"BZh", "bzip2"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(magic, kinds[i][0]))
            return kinds[i][1];
    return NULL;
}

struct core_file *core_file_open(int fd, const int64_t *deadline, struct error *error) {
    struct stat status;
    char magic[8] = "";
    if (fstat(fd, &status) || pread(fd, magic, sizeof magic - 1, 0) < 0) {
        error_set(error, ERROR_OTHER, "%m");
        return NULL;
    }
    const char *tool = other_compression(magic);
    if (tool) {
        error_set(error, ERROR_UNSUPPORTED,
                  "it is compressed with %s, and only zstd is read; unpack it with `%s -d`", tool,
                  tool);
        return NULL;
    }
    struct core_file *file = NEW(struct core_file);
    file->fd = fd;
    file->deadline = deadline;
    file->size = (uint64_t)status.st_size;
    uint32_t number;
    memcpy(&number, magic, sizeof number);
    if (number == ZSTD_MAGICNUMBER ||
        (number & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        file->size = UINT64_MAX;
        if (!(file->stream = ZSTD_createDStream()))
            out_of_memory();
    }
    return file;
}

void core_file_free(struct core_file *file) {
    if (!file)
        return;
    ZSTD_freeDStream(file->stream);
    map_free(&file->pages);
    arena_free(&file->arena);
    free(file);
}

// The page at `offset` of the last chunk.
static const uint8_t *keep_page(struct core_file *file, uint64_t offset, bool even_if_zero) {
    const uint8_t *page = file->chunk + (offset - file->chunk_offset);
    page = memcmp(page, zero_page, PAGE) ? arena_copy(&file->arena, page, PAGE) : zero_page;
    if (page != zero_page || even_if_zero)
        map_put_pointer(&file->pages, offset / PAGE, page);
    return page;
}

// False at the end of what can be inflated.
static bool fill_chunk(struct core_file *file, ZSTD_outBuffer *output) {
    for (bool has_input = true; output->pos < output->size;) {
        if (file->input.pos == file->input.size) {
            ssize_t size = pread(file->fd, file->compressed, CHUNK, (off_t)file->input_offset);
            file->input = (ZSTD_inBuffer){file->compressed, (size_t)MAX(size, 0)};
            file->input_offset += file->input.size;
            has_input = size > 0;
        }
        size_t before = output->pos;
        size_t result = ZSTD_decompressStream(file->stream, output, &file->input);
        if (ZSTD_isError(result))
            file->problem = ZSTD_getErrorName(result);
        if (ZSTD_isError(result) || (!has_input && output->pos == before))
            return false;
    }
    return true;
}

static void inflate_chunk(struct core_file *file) {
    ZSTD_outBuffer output = {file->chunk, CHUNK};
    file->chunk_offset += file->chunk_size;
    if (!fill_chunk(file, &output))
        file->size = file->chunk_offset + output.pos;
    file->chunk_size = output.pos;
    if (file->kept_up_to == file->chunk_offset && file->arena.total < UNASKED_MAX)
        for (; file->kept_up_to < file->chunk_offset + output.pos; file->kept_up_to += PAGE)
            keep_page(file, file->kept_up_to, false);
}

// NULL if the file does not reach that far.
static const uint8_t *page_at(struct core_file *file, uint64_t offset) {
    const uint8_t *page = map_get_pointer(&file->pages, offset / PAGE);
    if (page || offset < file->kept_up_to)
        return page ?: zero_page;
    if (offset < file->chunk_offset) {
        ZSTD_DCtx_reset(file->stream, ZSTD_reset_session_only);
        file->input = (ZSTD_inBuffer){0};
        file->input_offset = file->chunk_offset = file->chunk_size = 0;
    }
    while (offset >= file->chunk_offset + file->chunk_size) {
        if (offset >= file->size)
            return NULL;
        if (clock_now() > *file->deadline) {
            file->problem = "The timeout came first; raise --timeout";
            return NULL;
        }
        inflate_chunk(file);
    }
    return offset < file->kept_up_to ? map_get_pointer(&file->pages, offset / PAGE) ?: zero_page
                                     : keep_page(file, offset - offset % PAGE, true);
}

size_t core_file_read(struct core_file *file, uint64_t offset, void *out, size_t size) {
    if (!file->stream) {
        ssize_t result = pread(file->fd, out, size, (off_t)offset);
        return (size_t)MAX(result, 0);
    }
    size_t done = 0;
    for (const uint8_t *page;
         done < size && (page = page_at(file, offset)) && offset < file->size;) {
        size_t part = MIN(MIN(size - done, PAGE - offset % PAGE), file->size - offset);
        memcpy((char *)out + done, page + offset % PAGE, part);
        done += part;
        offset += part;
    }
    return done;
}

bool core_file_is_compressed(const struct core_file *file) {
    return file->stream;
}

static int by_offset(const void *a, const void *b) {
    return COMPARE(((const struct file_span *)a)->offset, ((const struct file_span *)b)->offset);
}

void core_file_fetch(struct core_file *file, struct span_list *spans) {
    if (file->stream) {
        vec_sort(spans, by_offset);
        uint64_t at = 0;
        vec_each (span, spans)
            for (at = MAX(at, span->offset - span->offset % PAGE);
                 at < span->offset + span->size && page_at(file, at);)
                at += PAGE;
    }
    vec_free(spans);
}

uint64_t core_file_size(const struct core_file *file) {
    return file->size;
}

const char *core_file_problem(const struct core_file *file) {
    return file->problem;
}
