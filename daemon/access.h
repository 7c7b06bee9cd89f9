// Decides who may use the daemon.
#pragma once

#include "base/error.h"

// Only the daemon's own user and root may, going by the socket's peer credentials.
bool access_check(int socket, struct error *error);
