// The command that follows "--".
#pragma once

#include <sys/types.h>

// Returns once it has called exec. Complains and gives -1 if that failed.
pid_t start_command(char **command);

// Ends it if it is still running, and says how it ended if that was not well.
void finish_command(pid_t pid, const char *name);
