// The daemon's health and the state of its services, in Prometheus's text format. Every label's
// value comes from the configuration or from a closed list, and none from a target.
#pragma once

#include "daemon/monitor.h"

void write_metrics(struct monitor *monitor, struct buffer *out);
