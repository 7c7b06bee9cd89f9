// stackpeek show: prints saved snapshots again.
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "client/common/cli.h"
#include "client/common/output_file.h"
#include "proto/saved.h"

// As large as a snapshot may be.
#define FILE_SIZE_MAX (1025 * MIB)

static bool read_saved(const char *path, struct snapshot *snapshot, struct error *error) {
    int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    struct buffer file = {0};
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0 && file.count <= FILE_SIZE_MAX)
        size = read_some(fd, &file, 64 * KIB);
    bool ok =
        (size >= 0 || fail(error, "%m")) && saved_decode(buffer_bytes(&file), snapshot, error);
    vec_free(&file);
    close_fd(&fd);
    return ok;
}

static bool add_saved(const char *path, struct snapshot *all) {
    struct snapshot one = {0};
    struct error error;
    bool ok = read_saved(path, &one, &error);
    if (!ok)
        complain("%s: %s", path, error.message);
    // The processes before the damage are still worth seeing.
    vec_each (process, &one.processes)
        vec_push(&all->processes, *process);
    vec_each (failure, &one.failures)
        vec_push(&all->failures, *failure);
    one.processes.count = 0;
    snapshot_free(&one);
    return ok;
}

int command_show(int count, char **arguments) {
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct destination destination = {0};
    for (int option; (option = next_option(count, arguments, "o:", options)) != -1;) {
        if (option == 'f')
            destination.format = parse_format(optarg);
        else
            destination.path = optarg;
    }
    if (optind == count)
        usage_error("show needs a file that stackpeekd has saved");
    destination_settle(&destination);
    struct snapshot snapshot = {0};
    bool ok = true;
    for (int i = optind; i < count; i++)
        ok &= add_saved(arguments[i], &snapshot);
    if (ok || snapshot.processes.count)
        ok &= print_snapshot(&destination, &snapshot);
    snapshot_free(&snapshot);
    return ok ? 0 : EXIT_UNREADABLE;
}
