// pprof's format: a gzipped protocol buffer.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

void report_pprof(const struct profile *profile, struct output *output);
