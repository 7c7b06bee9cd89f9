#include "model/crash.h"

#include <signal.h>
#include <stdio.h>

const char *signal_name(int32_t signal, char name[SIGNAL_NAME_SIZE]) {
    // Those that dump core.
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS"};
    if ((size_t)signal < COUNT_OF(names) && names[signal])
        return names[signal];
    snprintf(name, SIGNAL_NAME_SIZE, "signal %d", signal);
    return name;
}

const char *crash_cause(const struct crash *crash) {
    static const struct {
        int32_t signal, code;
        const char *cause;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "nothing is mapped there"},
        {SIGSEGV, SEGV_ACCERR, "the memory there does not permit the access"},
        {SIGSEGV, SI_KERNEL, "a protection fault, as by a wild pointer"},
        {SIGBUS, BUS_ADRALN, "the access is misaligned"},
        {SIGBUS, BUS_ADRERR, "the mapped file has nothing there"},
        {SIGFPE, FPE_INTDIV, "an integer division by zero, or one that overflows"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].signal == crash->signal && causes[i].code == crash->code)
            return causes[i].cause;
    return NULL;
}
