// The report for programs.
#pragma once

#include "report/common/output.h"

void report_json(const struct snapshot *snapshot, struct output *output);
