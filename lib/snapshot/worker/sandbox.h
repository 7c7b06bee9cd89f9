// Gives up, for good, all that a worker does not need.
#pragma once

#include <stdbool.h>

// False if some privilege could not be shed; the process must then parse nothing.
bool sandbox_enter(void);
