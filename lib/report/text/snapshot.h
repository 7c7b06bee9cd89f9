// The report for people.
#pragma once

#include "report/common/output.h"

// Failures are left to the caller, for standard error.
void report_text(const struct snapshot *snapshot, struct output *output);
