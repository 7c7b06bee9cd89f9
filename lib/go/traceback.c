#include "go/traceback.h"

#define RUNTIME "runtime."

static bool is_capital(char character) {
    return character >= 'A' && character <= 'Z';
}

static bool is_internal(const char *name) {
    if (!starts_with(name, RUNTIME))
        return !strchr(name, '.');
    // A method is public if both it and its type are.
    const char *first = name + strlen(RUNTIME);
    if (starts_with(first, "(*"))
        first += 2;
    return !is_capital(*first) || !is_capital(strrchr(name, '.')[1]);
}

enum frame_kind go_kind_of(const char *name, bool is_marked) {
    // These explain why the program's own function is being called.
    static const char *const shown[] = {RUNTIME "gopanic", RUNTIME "runFinalizers",
                                        RUNTIME "runCleanups"};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (strcmp(name, shown[i]) == 0)
            return FRAME_GO;
    return is_internal(name) ? FRAME_GO_RUNTIME : is_marked ? FRAME_GO_WRAPPER : FRAME_GO;
}

enum go_owner go_owner_of(const char *start_function) {
    static const struct {
        const char *name;
        enum go_owner owner;
    } exceptions[] = {
        {"main", GO_OWNER_PROGRAM},       {"corostart", GO_OWNER_PROGRAM},
        {"runfinq", GO_OWNER_EITHER},     {"runFinalizers", GO_OWNER_EITHER},
        {"runCleanups", GO_OWNER_EITHER}, {"goexit", GO_OWNER_EITHER},
    };
    if (!starts_with(start_function, RUNTIME))
        return GO_OWNER_PROGRAM;
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (strcmp(start_function + strlen(RUNTIME), exceptions[i].name) == 0)
            return exceptions[i].owner;
    return GO_OWNER_RUNTIME;
}
