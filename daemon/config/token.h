// The secret that an HTTP caller shows. Its file is read at each request, so it can be replaced at
// any time.
#pragma once

#include "base/error.h"

bool token_file_check(const char *path, struct error *error);

// `authorization` is the header's value: a bearer token, or Basic with the token as the password.
// `error` gets a message only if the file is at fault.
bool token_is_shown(const char *path, const char *authorization, struct error *error);
