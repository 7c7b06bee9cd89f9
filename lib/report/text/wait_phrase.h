// Waits in words.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

// The words that follow the thread or threads: "waits for the mutex cache_lock".
void write_wait_phrase(const struct pen *pen, const struct wait *wait, bool is_plural);

// ", held by ", or whatever else leads from that phrase to the holder's id.
const char *wait_holder_link(const struct wait *wait);
// That link and the holder, for any but a thread of the process.
void write_other_holder(const struct pen *pen, const struct wait *wait);

// "250 ms", "1.5 s", "3 h"
void write_duration(struct buffer *out, int64_t duration);
