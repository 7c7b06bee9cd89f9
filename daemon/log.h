// The daemon's log is its standard error.
#pragma once

#include <stdio.h>

#define log_line(format, ...) fprintf(stderr, "stackpeekd: " format "\n", ##__VA_ARGS__)
