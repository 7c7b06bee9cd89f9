// The pieces that the JSON reports share.
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

#define JSON_OPENING "{\"version\": 1"

// Each of these writes a member that is not its object's first.
void member_key(struct buffer *out, const char *name);
void text_member(struct buffer *out, const char *name, const char *value);      // none for NULL
void known_number_member(struct buffer *out, const char *name, uint64_t value); // none for 0
void flag_member(struct buffer *out, const char *name, bool value);
void address_member(struct buffer *out, const char *name, uint64_t value);
void time_member(struct buffer *out, int64_t time);

// Starts a line for an item of a list.
void next_item(struct buffer *out, bool is_first, const char *indent);

// One item for each of the location's frames.
void json_location(struct buffer *out, const struct location *location, const char *module,
                   bool has_method);
