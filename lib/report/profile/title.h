// What a profile is of.
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

// One line, not escaped and not ended: what was sampled, for how long, and at what rate.
void describe_profile(const struct profile *profile, struct buffer *out);
