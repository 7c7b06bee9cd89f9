#include "report/profile/title.h"

#include <inttypes.h>

void describe_profile(const struct profile *profile, struct buffer *out) {
    const struct sampling *sampling = &profile->sampling;
    if (profile->samples.count)
        buffer_format(out,
                      "%s%s: ", profile_string(profile, profile->samples.items->labels.process),
                      profile->has_several_programs ? " and others" : "");
    buffer_format(out, "%" PRIu64 " %s%s", profile->total, sampling->period ? "sample" : "stack",
                  profile->total == 1 ? "" : "s");
    if (sampling->period)
        buffer_format(out, " of %s time in %.1f s, at %.1f of %.0f Hz",
                      sampling->on_cpu ? "CPU" : "wall-clock",
                      (double)(profile->end - profile->start) / 1e9, profile_rate_reached(profile),
                      1e9 / (double)sampling->period);
}
