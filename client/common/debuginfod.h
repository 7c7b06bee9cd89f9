// Fetches missing debug files from the servers in $DEBUGINFOD_URLS, for --debuginfod. The command
// does it, with the caller's rights: workers and the daemon never use the network.
#pragma once

#include "model/request.h"
#include "model/snapshot.h"

// The time that --debuginfod[=DURATION] allows for all fetching; `value` may be NULL.
// It ends with a usage error unless servers are named.
int64_t parse_debuginfod(const char *value);

// Fetches for each of `modules` that has a build id, and tells on standard error how it goes.
// If any is had, it adds the directory of libdebuginfod's cache to `debug_dirs` and returns true.
bool debuginfod_fetch(const struct module_info *modules, size_t count, int64_t timeout,
                      struct text_list *debug_dirs);

// The same for the modules that left the snapshot without lines, or without names if that is all
// that was asked for.
bool debuginfod_fetch_missing(const struct snapshot *snapshot, struct request *request,
                              int64_t timeout);
