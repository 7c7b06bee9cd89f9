// A core file as a target. It opens nothing itself, so it can be read without any privilege.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "target/core/layout.h"

// Finds the files that the core names. The caller closes what it gets.
struct core_opener {
    // As the target's `open_path`.
    void (*open_path)(struct core_opener *opener, enum path_scope scope, const char *path,
                      struct passed_fds *files);
    // The file that the user gave as the executable; only if its path is not NULL.
    int (*open_executable)(struct core_opener *opener);
    const char *executable_path;
};

// A file that was mapped.
struct core_module {
    uint64_t header; // where its start was mapped; 0 if nowhere
    int fd;          // -1 if it is missing or is another build
    bool was_tried;
};

// Zero it first. It may not move once opened.
struct core {
    struct target target;
    struct core_opener *opener;
    struct core_file *file;
    struct core_layout layout;
    struct map thread_index;     // tid to index + 1
    struct core_module *modules; // by the `inode` of layout.files, less one
    VEC(const char *) notes;     // what the user should hear of
    struct arena arena;
};

// `fd` stays the caller's, and must stay open. Call core_close even on failure.
bool core_open(struct core *core, int fd, struct core_opener *opener, int64_t deadline,
               struct error *error);
void core_close(struct core *core);

// Adds notes on damage that has shown while it was read.
void core_note_damage(struct core *core);
