// The options that say what to look at and through whom, which several commands share.
#pragma once

#include "client/common/cli.h"
#include "snapshot/connection.h"
#include "target/live/kernel/identity.h"

struct selection {
    struct request request;
    struct pid_list pids;
    const char *socket;
    bool no_daemon;
};

enum {
    OPTION_NAME = 256,
    OPTION_THREAD,
    OPTION_NO_SOURCE,
    OPTION_DEBUG_DIR,
    OPTION_STOP,
    OPTION_TIMEOUT,
    OPTION_SOCKET,
    OPTION_NO_DAEMON,
    OPTION_RATE,
    OPTION_ON_CPU,
    OPTION_CHILDREN,
    FIRST_OWN_OPTION,
};

// clang-format off
#define SELECTION_OPTIONS                                     \
    {"name", required_argument, NULL, OPTION_NAME},           \
    {"thread", required_argument, NULL, OPTION_THREAD},       \
    {"no-source", no_argument, NULL, OPTION_NO_SOURCE},       \
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR}, \
    {"stop", required_argument, NULL, OPTION_STOP},           \
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},     \
    {"socket", required_argument, NULL, OPTION_SOCKET},       \
    {"no-daemon", no_argument, NULL, OPTION_NO_DAEMON},       \
    {"help", no_argument, NULL, 'h'}

#define RECORDING_OPTIONS                           \
    {"rate", required_argument, NULL, OPTION_RATE}, \
    {"on-cpu", no_argument, NULL, OPTION_ON_CPU},   \
    {"children", no_argument, NULL, OPTION_CHILDREN}
// clang-format on

struct selection selection_for_snapshot(void);
struct selection selection_for_recording(void);
void selection_free(struct selection *selection);

// Each exits on a mistake.
void selection_take_option(struct selection *selection, int option);
// The arguments that are left after the options are process ids.
void selection_take_pids(struct selection *selection, int count, char **arguments);
void selection_check(const struct selection *selection);

struct daemon_choices selection_daemons(const struct selection *selection);
