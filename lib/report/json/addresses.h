// The answer of `stackpeek symbolize`, written one address at a time.
#pragma once

#include "report/common/output.h"

void report_addresses_json_begin(struct output *output);
void report_address_json(const struct location *location, const char *module, bool is_first,
                         struct output *output);
void report_addresses_json_end(struct output *output);
