// A snapshot in a file: a line with the format's version, a line that says why it was saved, and
// then the framed responses of the protocol, up to the one with `done`.
#pragma once

#include "model/snapshot.h"
#include "proto/framing.h"

#define SAVED_ENDING ".stackpeek"

// Appends the two lines.
void saved_encode_head(const char *reason, struct buffer *out);

// Fills an empty snapshot. The reason becomes a note.
bool saved_decode(struct bytes file, struct snapshot *snapshot, struct error *error);
