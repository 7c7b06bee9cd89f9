// The container of a PDB: numbered streams, each scattered over blocks of the file.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

struct msf_stream {
    uint32_t size;
    struct bytes blocks; // their numbers
    struct bytes whole;  // once it has been asked for
};

struct msf {
    struct bytes file;
    uint32_t block_size, stream_count;
    struct msf_stream *streams;
    struct arena arena; // for all that lives as long as the PDB
};

// Whether it starts like a PDB of any kind, supported or not.
bool is_pdb_file(struct bytes file);

// The file must outlive it. Free the arena afterwards, even if this fails.
bool msf_open(struct msf *msf, struct bytes file, struct error *error);

// As much of that part of a stream as there is. It is copied only if its blocks are not in a row.
struct bytes msf_read(struct msf *msf, uint32_t stream, uint64_t offset, uint64_t size);
struct bytes msf_whole(struct msf *msf, uint32_t stream);
// Copies exactly `size` bytes, or fails.
bool msf_copy(const struct msf *msf, uint32_t stream, uint64_t offset, void *out, size_t size);
