// stackpeek serve: the private server that libstackpeek starts.
#include <sys/stat.h>
#include <unistd.h>

#include "client/common/cli.h"
#include "debugger/front/private_front.h"

int command_serve(int count, char **arguments) {
    (void)arguments;
    struct stat input;
    if (count > 1 || fstat(STDIN_FILENO, &input) || !S_ISSOCK(input.st_mode))
        usage_error("serve is for libstackpeek, and needs a socket as its standard input");
    // Neither the host's files nor its directory may be kept busy.
    closefrom(STDERR_FILENO + 1);
    (void)!chdir("/");
    private_front_run(STDIN_FILENO);
    return 0;
}
