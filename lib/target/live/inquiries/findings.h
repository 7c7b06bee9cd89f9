// Answers inquiries from /proc, and carries the answers over a channel.
#pragma once

#include "target/live/kernel/process.h"

// Appends one packed finding for each. It uses nothing of `process` that a survey changes.
void answer_inquiries(const struct live_process *process, const struct inquiry *inquiries,
                      size_t count, struct buffer *packed);

void unpack_findings(struct bytes packed, struct finding *findings, size_t count,
                     struct arena *arena);
