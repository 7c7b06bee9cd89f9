// The static program has no dynamic loader, and must not run a host's libraries with its own libc.
// These stand in: Zydis is linked in, and every other library is absent.
#include <Zydis/Zydis.h>
#include <dlfcn.h>

#include "base/util.h"

void *dlopen(const char *name, int flags) {
    static char zydis;
    (void)flags;
    return starts_with(name, "libZydis.") ? &zydis : NULL;
}

void *dlsym(void *library, const char *name) {
    (void)library;
#define OFFER(function)               \
    if (strcmp(name, #function) == 0) \
    return function
    OFFER(ZydisDecoderInit);
    OFFER(ZydisDecoderDecodeInstruction);
    OFFER(ZydisDecoderDecodeOperands);
    return NULL;
}

char *dlerror(void) {
    return "the static build loads no libraries";
}
