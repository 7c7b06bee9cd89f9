// A recording as JSON.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

void report_profile_json(const struct profile *profile, struct output *output);
