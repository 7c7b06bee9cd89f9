#include "pdb/msf.h"

static const char magic[32] = "Microsoft C/C++ MSF 7.00\r\n\032DS";

static const struct {
    const char *start, *kind;
} others[] = {
    {"Microsoft C/C++ program database 2.00", "a PDB in the format of Visual C++ 6"},
    {"Microsoft MSFZ Container", "a compressed PDB (MSFZ)"},
    {"BSJB", "a portable PDB for .NET"},
};

static const char *other_kind(struct bytes file) {
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (bytes_start_with(file, others[i].start))
            return others[i].kind;
    return NULL;
}

bool is_pdb_file(struct bytes file) {
    return bytes_start_with(file, magic) || other_kind(file);
}

static uint64_t block_at(const struct msf_stream *stream, uint64_t index) {
    uint32_t block;
    memcpy(&block, stream->blocks.data + index * 4, 4);
    return block;
}

// Takes the list of blocks for a stream of `size` bytes. `*unused` counts the file's blocks down,
// so that all streams together are never larger than the file.
static struct msf_stream take_stream(const struct msf *msf, struct cursor *lists, uint32_t size,
                                     uint64_t *unused) {
    uint64_t count = howmany((uint64_t)size, msf->block_size);
    struct msf_stream stream = {size, cursor_bytes(lists, count * 4)};
    if (count > *unused)
        cursor_fail(lists);
    for (uint64_t i = 0; i < count && !lists->failed; i++)
        if ((block_at(&stream, i) + 1) * msf->block_size > msf->file.size)
            cursor_fail(lists);
    *unused -= MIN(count, *unused);
    return lists->failed ? (struct msf_stream){0} : stream;
}

static const uint8_t *byte_at(const struct msf *msf, const struct msf_stream *stream,
                              uint64_t offset) {
    return msf->file.data + block_at(stream, offset / msf->block_size) * msf->block_size +
           offset % msf->block_size;
}

static void gather(const struct msf *msf, const struct msf_stream *stream, uint64_t offset,
                   uint8_t *out, size_t size) {
    for (size_t piece; size; offset += piece, out += piece, size -= piece) {
        piece = MIN(size, msf->block_size - offset % msf->block_size);
        memcpy(out, byte_at(msf, stream, offset), piece);
    }
}

static struct bytes view(struct msf *msf, const struct msf_stream *stream, uint64_t offset,
                         uint64_t size) {
    if (offset >= stream->size || !size)
        return (struct bytes){0};
    size = MIN(size, stream->size - offset);
    uint64_t at = offset / msf->block_size, last = (offset + size - 1) / msf->block_size;
    while (at < last && block_at(stream, at + 1) == block_at(stream, at) + 1)
        at++;
    if (at == last)
        return (struct bytes){byte_at(msf, stream, offset), size};
    uint8_t *copy = arena_alloc(&msf->arena, size, 1);
    gather(msf, stream, offset, copy, size);
    return (struct bytes){copy, size};
}

static bool read_directory(struct msf *msf, struct cursor map, uint32_t size) {
    uint64_t unused = msf->file.size / msf->block_size;
    struct msf_stream directory = take_stream(msf, &map, size, &unused);
    struct cursor lists = cursor_at(view(msf, &directory, 0, size), 0);
    struct cursor sizes = cursor_at(cursor_bytes(&lists, cursor_u32(&lists) * UINT64_C(4)), 0);
    msf->stream_count = (uint32_t)(cursor_left(&sizes) / 4);
    msf->streams = ARENA_NEW(&msf->arena, struct msf_stream, msf->stream_count + 1);
    for (uint32_t i = 0; i < msf->stream_count; i++) {
        uint32_t stream_size = cursor_u32(&sizes);
        if (stream_size != UINT32_MAX) // which marks a deleted one
            msf->streams[i] = take_stream(msf, &lists, stream_size, &unused);
    }
    return !lists.failed;
}

bool msf_open(struct msf *msf, struct bytes file, struct error *error) {
    *msf = (struct msf){file};
    if (other_kind(file))
        return fail_as(error, ERROR_UNSUPPORTED, "%s is not supported", other_kind(file));
    if (!bytes_start_with(file, magic))
        return fail(error, "not a PDB file");
    struct cursor header = cursor_at(file, sizeof magic);
    uint64_t block_size = msf->block_size = cursor_u32(&header);
    cursor_u32(&header); // where the map of free blocks is
    uint64_t size = cursor_u32(&header) * block_size;
    uint32_t directory_size = cursor_u32(&header);
    cursor_u32(&header);
    uint64_t map_block = cursor_u32(&header);
    if (header.failed)
        return fail(error, "the PDB is truncated inside its header");
    if (block_size < 512 || block_size > 64 * KIB || !powerof2(block_size))
        return fail(error, "the PDB is corrupt: its block size is %u", msf->block_size);
    if (size > file.size)
        return fail(error, "the PDB is truncated: it has %zu of its %zu bytes", file.size,
                    (size_t)size);
    // The list of the directory's blocks may itself need several, whose numbers follow.
    struct cursor map_blocks = cursor_at(bytes_slice(file, 0, block_size), header.offset - 4);
    uint64_t unused = file.size / block_size;
    uint32_t map_size = (uint32_t)howmany((uint64_t)directory_size, block_size) * 4;
    struct msf_stream map = take_stream(msf, &map_blocks, map_size, &unused);
    return (map_block &&
            read_directory(msf, cursor_at(view(msf, &map, 0, map_size), 0), directory_size)) ||
           fail(error, "the PDB is corrupt: its directory of streams makes no sense");
}

struct bytes msf_read(struct msf *msf, uint32_t stream, uint64_t offset, uint64_t size) {
    return stream < msf->stream_count ? view(msf, &msf->streams[stream], offset, size)
                                      : (struct bytes){0};
}

struct bytes msf_whole(struct msf *msf, uint32_t stream) {
    if (stream >= msf->stream_count)
        return (struct bytes){0};
    if (!msf->streams[stream].whole.size)
        msf->streams[stream].whole = msf_read(msf, stream, 0, UINT32_MAX);
    return msf->streams[stream].whole;
}

bool msf_copy(const struct msf *msf, uint32_t stream, uint64_t offset, void *out, size_t size) {
    if (stream >= msf->stream_count || offset + size > msf->streams[stream].size)
        return false;
    gather(msf, &msf->streams[stream], offset, out, size);
    return true;
}
