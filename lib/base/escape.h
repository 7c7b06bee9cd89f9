// Keeps arbitrary bytes from a target harmless in an output. The result is valid UTF-8.
#pragma once

#include "base/buffer.h"

// Control characters, those that reorder text, and invalid bytes become \xNN.
void escape_for_terminal(struct buffer *out, const char *text);

// A JSON string with its quotes. Invalid bytes, which JSON cannot hold, become the text \xNN.
void escape_for_json(struct buffer *out, const char *text);
