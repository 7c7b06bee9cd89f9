// A flame graph: one HTML file that needs nothing else.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

void report_flamegraph(const struct profile *profile, struct output *output);
