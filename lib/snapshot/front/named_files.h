// Opens the files that a user named, and those that a worker asks for on their account.
#pragma once

#include "target/live/channel.h"

struct named_files {
    struct passed_fds given; // the core, and perhaps the executable
    int sysroot;
    struct text_list debug_dirs;
    struct arena arena;
};

// Call named_files_close even on failure.
bool named_files_open(struct named_files *files, const struct core_paths *paths,
                      struct text_list debug_dirs, struct error *error);
void named_files_close(struct named_files *files);

// Each sends ANSWER_DONE with descriptors. ASK_OPEN_PATH gets what its path leads to, and any other
// message the given executable.
bool named_files_send_core(const struct named_files *files, int channel);
bool named_files_answer(const struct named_files *files, int channel,
                        const struct message_head *asked, const char *path);
