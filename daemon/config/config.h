// The daemon's configuration file. docs/security.md describes it.
#pragma once

#include "daemon/config/dump_settings.h"
#include "daemon/config/service.h"

// These callers may do this much with those processes.
struct grant {
    char *name;
    struct id_list users, groups;
    struct selector targets;
    unsigned rights;
};

// A zeroed one grants nothing.
struct config {
    VEC(struct grant) grants;
    struct service_list services;
    struct dump_settings dumps;
};

// Replaces `config`, unless the file has a mistake.
bool config_load(struct config *config, const char *path, struct error *error);
void config_free(struct config *config);
