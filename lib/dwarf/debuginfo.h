// Lines and inlined frames from DWARF.
#pragma once

#include "elf/image.h"
#include "model/frame.h"

bool image_has_debuginfo(const struct image *image);

// `shared` is the file that .gnu_debugaltlink names, or NULL. Both must outlive the result, which
// is NULL if the DWARF cannot be read.
struct debuginfo *debuginfo_open(const struct image *image, const struct image *shared);
void debuginfo_free(struct debuginfo *info);

// Appends the frames of `address`, innermost first; none if the DWARF does not cover it. Function
// names are still mangled. The strings live as long as `info`.
void debuginfo_frames(struct debuginfo *info, uint64_t address, struct source_frame_list *frames);

// The functions of the unit that holds `address`, once its frames have been asked for; or NULL.
struct function_table *debuginfo_functions(struct debuginfo *info, uint64_t address);

// Where the compiler wrote a unit's .dwo file.
struct split_name {
    const char *name, *directory; // the directory may be NULL
};

// Whether the inlined calls at `address` are in a .dwo file that has not been offered. It says so
// only once for each unit, and the offer must come before the frames are asked for.
bool debuginfo_wants_split(struct debuginfo *info, uint64_t address, struct split_name *wanted);
// Takes over a .dwo file or a .dwp package if it holds the unit of `address`. A package then
// serves all other units too.
bool debuginfo_offer_split(struct debuginfo *info, uint64_t address, struct image *file);

// An estimate of the memory in use.
size_t debuginfo_size(const struct debuginfo *info);
