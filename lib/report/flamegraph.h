// A flame graph: one HTML file that needs nothing else.
#pragma once

#include "model/profile.h"
#include "report/output.h"

void report_flamegraph(const struct profile *profile, struct output *output);
