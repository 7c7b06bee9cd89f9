// The pieces of the JSON report.
#pragma once

#include "base/buffer.h"

// Each of these writes a member that is not its object's first.
void member_key(struct buffer *out, const char *name);
void text_member(struct buffer *out, const char *name, const char *value);      // none for NULL
void known_number_member(struct buffer *out, const char *name, uint64_t value); // none for 0
void flag_member(struct buffer *out, const char *name, bool value);
void address_member(struct buffer *out, const char *name, uint64_t value);

// Starts a line for an item of a list.
void next_item(struct buffer *out, bool is_first, const char *indent);
