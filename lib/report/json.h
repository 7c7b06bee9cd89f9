// The report for programs.
#pragma once

#include "report/output.h"

void report_json(const struct snapshot *snapshot, struct output *output);

// The answer of `stackpeek symbolize`, written one address at a time.
void report_addresses_json_begin(struct output *output);
void report_address_json(const struct location *location, const char *module, bool is_first,
                         struct output *output);
void report_addresses_json_end(struct output *output);
