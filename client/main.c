// stackpeek: picks the command.
#include <stdio.h>

#include "client/common/cli.h"

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(int count, char **arguments);
    } commands[] = {
        {"snap", command_snap},     {"record", command_record},       {"top", command_top},
        {"show", command_show},     {"symbolize", command_symbolize}, {"inspect", command_inspect},
        {"doctor", command_doctor}, {"serve", command_serve},         {"dap", command_dap},
    };
    if (count == 2 && strcmp(arguments[1], "--version") == 0)
        return puts("stackpeek " STACKPEEK_VERSION) < 0;
    if (count > 1 && strcmp(arguments[1], "help") == 0)
        exit_with_help();
    for (size_t i = 0; count > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(arguments[1], commands[i].name) == 0)
            return commands[i].run(count - 1, arguments + 1);
    return command_snap(count, arguments);
}
