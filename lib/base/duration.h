// Spans of time as people type them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// As in "500ms", "2", "1.5m" or "1h". It must be above zero; a very long one is cut to ten years.
bool duration_parse(const char *text, int64_t *span);
