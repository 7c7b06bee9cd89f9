// Why something failed, in words for the user.
#pragma once

#include <stdbool.h>

// The numbers are those of the wire's Error.Code.
enum error_code {
    ERROR_OTHER,
    ERROR_NO_PROCESS,
    ERROR_PERMISSION,
    ERROR_UNSUPPORTED,
    ERROR_TIMEOUT,
    ERROR_BAD_REQUEST,
    ERROR_CANCELLED,
    ERROR_LIMIT,
};

struct error {
    enum error_code code;
    char message[508];
};

// Fills `error`, which may be NULL. `%m` works.
void error_set(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// For `return fail(...)` from a function that returns bool.
#define fail_as(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_OTHER, __VA_ARGS__)
