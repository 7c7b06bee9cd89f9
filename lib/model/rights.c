#include "model/rights.h"

const char *right_name(unsigned right) {
    static const char *const names[] = {"stacks", "addresses", "kernel_frames", "data", "registers",
                                        "memory", "freeze",    "engine",        "files"};
    return names[__builtin_ctz(right)];
}

unsigned rights_needed(const struct request *request) {
    return RIGHT_STACKS | (request->stop >= STOP_ALWAYS ? RIGHT_FREEZE : 0) |
           (request->engine != ENGINE_NATIVE ? RIGHT_ENGINE : 0) |
           (request->debug_dirs.count ? RIGHT_FILES : 0);
}
