// Folded stacks: a line for each, with its frames from the outermost on, and its count.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

void report_folded(const struct profile *profile, struct output *output);
