// The report for people.
#pragma once

#include "report/output.h"

// Failures are left to the caller, for standard error.
void report_text(const struct snapshot *snapshot, struct output *output);

// One address of `stackpeek symbolize`.
void report_address_text(uint64_t address, struct source_frames frames, struct output *output);
