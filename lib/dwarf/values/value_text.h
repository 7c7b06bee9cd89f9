// A value in words, much as gdb prints it.
#pragma once

#include "base/buffer.h"
#include "dwarf/values/variables.h"

// Appends a line of bounded length. What is missing is named in angle brackets, and if that is all
// of it, the result says why.
enum value_status value_text(const struct dwarf_frame *frame, const struct value *value,
                             struct buffer *out);
