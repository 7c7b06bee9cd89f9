// stackpeek: picks the command.
#include <stdio.h>

#include "client/common/cli.h"

static const char help[] =
    "Usage: stackpeek [snap] [OPTION...] (PID... | --name NAME | --core FILE)\n"
    "  or:  stackpeek record [OPTION...] (PID... | --name NAME | -- COMMAND...)\n"
    "  or:  stackpeek top [OPTION...] (PID... | --name NAME)\n"
    "  or:  stackpeek show [--format FORMAT] [-o FILE] SAVED...\n"
    "  or:  stackpeek symbolize [OPTION...] FILE [ADDRESS...]\n"
    "  or:  stackpeek inspect FILE [NAME...]\n"
    "  or:  stackpeek dap [--socket PATH | --no-daemon]\n"
    "  or:  stackpeek doctor [PID]\n"
    "\n"
    "Prints the stacks of live processes, without stopping threads that are waiting.\n"
    "\n"
    "Options of snap:\n"
    "  --name NAME          every process with this command or executable name\n"
    "  --core FILE          a core file of the kernel or gdb, plain or compressed with zstd\n"
    "  --exe FILE           the core's executable, if it is not where it was\n"
    "  --sysroot DIR        a copy of the files of the machine that the core is from\n"
    "  --repeat N           take N looks, and say which threads never moved and which are busy\n"
    "  --interval DURATION  the time between those looks (default 200ms)\n"
    "  --thread TID|NAME    only these threads (may be repeated)\n"
    "  --format text|json|folded|pprof|flamegraph\n"
    "                       the default is text, or what the ending of -o FILE says:\n"
    "                       .json, .folded, .pb.gz or .pprof, .html\n"
    "  -o, --output FILE    write there instead of to standard output\n"
    "  --no-source          function names only: no lines and no inlined frames\n"
    "  --runtime            in text, also Go's own goroutines and frames, and wrappers\n"
    "  --debug-dir DIR      also look there for debug files (may be repeated)\n"
    "  --debuginfod[=DURATION]\n"
    "                       fetch missing debug files from $DEBUGINFOD_URLS (default 60s)\n"
    "  --stop auto|never|always\n"
    "                       whether threads are paused with ptrace (default auto)\n"
    "  --freeze             pause all threads together, for one consistent instant\n"
    "  --engine native|libunwind\n"
    "                       libunwind is a second opinion, and pauses every thread\n"
    "  --timeout DURATION   print what there is by then, as in 500ms or 2s (default 10s)\n"
    "  --socket PATH        ask the stackpeekd that listens there\n"
    "  --no-daemon          ask none, even if one is running\n"
    "\n"
    "record samples stacks until Ctrl-C or the target's exit, and takes --format and -o.\n"
    "top shows them live.\n"
    "Both take the options of snap that choose processes, threads and a daemon, and:\n"
    "  --rate HZ            samples a second of each thread (default 100)\n"
    "  --on-cpu             count CPU time; the default is wall-clock time, waits included\n"
    "  --children           also the processes that these have started or will start\n"
    "  --duration DURATION  record: end after so long, and end a COMMAND with SIGTERM\n"
    "  --window DURATION    top: how far back it looks (default 10s)\n"
    "\n"
    "show prints snapshots that triggers of stackpeekd have saved.\n"
    "\n"
    "doctor says what would stop a full snapshot here, and how to fix it.\n"
    "\n"
    "symbolize names hexadecimal addresses in an ELF, PE or PDB file; with none given, it\n"
    "reads them from standard input. It takes --format, --no-source, --debug-dir and\n"
    "--debuginfod.\n"
    "\n"
    "inspect lists a file's functions, or those with NAME in their names: inline trees and\n"
    "frame sizes for Go, linked or in an object file, and unwind rules for native code.\n"
    "For a PDB, or a PE file that has one, it lists inline trees too. It takes --debug-dir.\n"
    "\n"
    "dap is a read-only debug adapter for editors, on standard input and output.\n"
    "\n"
    "Exit status: 0 stacks were printed, 1 a process could not be read, 2 wrong usage.\n"
    "\n"
    "Examples:\n"
    "  $ sudo stackpeek 4008\n"
    "  $ stackpeek --name nginx --format json\n"
    "  $ stackpeek record 4008 --duration 30s -o flame.html\n"
    "  $ stackpeek symbolize ./server 0x1713\n";

void exit_with_help(void) {
    fputs(help, stdout);
    exit(0);
}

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
