// Lines and inlined frames from DWARF.
#pragma once

#include "base/arena.h"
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

// An estimate of the memory in use.
size_t debuginfo_size(const struct debuginfo *info);
