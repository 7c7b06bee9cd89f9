// What a core file's headers and notes say: where its memory is stored, its threads and its files.
#pragma once

#include "model/crash.h"
#include "target/core/file.h"
#include "target/target.h"

// Of [start, end), the first `stored` bytes were dumped, at `offset`.
struct core_segment {
    uint64_t start, end, offset, stored;
    uint32_t access; // MAPPING_*
};

struct core_thread {
    pid_t tid;
    int32_t syscall; // or NO_SYSCALL
    struct registers registers;
};

// A zeroed one is empty.
struct core_layout {
    const struct arch *arch;
    pid_t pid;
    char name[THREAD_NAME_SIZE];
    struct crash crash;
    uint64_t entry, vdso;
    uint64_t full_size;                // of the file, if it is not truncated
    VEC(struct core_segment) segments; // by address, and apart from one another
    VEC(struct core_thread) threads;   // the one that got the signal comes first
    // The same. The `inode` of each is a number from 1 on that stands for its path.
    struct mappings files;
    size_t file_count;
};

bool core_layout_read(struct core_file *file, struct core_layout *layout, struct error *error);
void core_layout_free(struct core_layout *layout);

// The segments and the files together.
void core_layout_mappings(const struct core_layout *layout, struct mappings *mappings);
// Where the bytes from `address` on are stored, up to the end of its segment; empty if they are
// not.
struct file_span core_layout_locate(const struct core_layout *layout, uint64_t address);
