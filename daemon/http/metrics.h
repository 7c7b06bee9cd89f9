// The daemon's health and the state of its services, in Prometheus's text format. Every label's
// value comes from the configuration or from a closed list, and none from a target.
#pragma once

#include "daemon/http/site.h"

void write_metrics(struct site *site, struct buffer *out);
