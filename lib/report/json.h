// The report for programs.
#pragma once

#include "report/output.h"

void report_json(const struct snapshot *snapshot, struct output *output);

// The answer of `stackpeek symbolize`, written one address at a time.
void report_addresses_json_begin(struct output *output);
void report_address_json(const struct location *location, const char *module, bool is_first,
                         struct output *output);
void report_addresses_json_end(struct output *output);

// For other JSON reports: one object for each of the location's frames, and a "time" member.
void json_location(struct buffer *out, const struct location *location, const char *module,
                   bool has_method);
void json_time(struct buffer *out, int64_t time);
