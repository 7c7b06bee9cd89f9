// A recording for people: the functions with the most samples.
#pragma once

#include "model/profile.h"
#include "report/common/output.h"

void report_profile_text(const struct profile *profile, struct output *output);
