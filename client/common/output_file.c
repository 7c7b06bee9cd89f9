#include "client/common/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/common/cli.h"
#include "explain/merge.h"

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

bool output_file_open(struct output_file *file, const char *path) {
    if (!path) {
        *file = (struct output_file){standard_output()};
        return true;
    }
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    *file = (struct output_file){.path = alloc_format("%s", path)};
    if (exists && !S_ISREG(old.st_mode)) {
        file->output.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    } else {
        file->temporary = alloc_format("%s.XXXXXX", path);
        file->output.fd = mkostemp(file->temporary, O_CLOEXEC);
        if (file->output.fd >= 0)
            fchmod(file->output.fd, exists ? old.st_mode & 0777 : new_file_mode());
    }
    if (file->output.fd >= 0)
        return true;
    complain("cannot write to %s: %m", path);
    free(file->temporary);
    free(file->path);
    return false;
}

bool output_file_close(struct output_file *file, bool should_keep) {
    if (!file->path)
        return finish_output(&file->output, "standard output");
    bool ok = finish_output(&file->output, file->path);
    if (ok && (close(file->output.fd) ||
               (should_keep && file->temporary && rename(file->temporary, file->path)))) {
        complain("cannot write to %s: %m", file->path);
        ok = false;
    }
    if (file->temporary && !(ok && should_keep))
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    return ok;
}

void destination_settle(struct destination *destination) {
    if (destination->path && strcmp(destination->path, "-") == 0)
        destination->path = NULL;
    if (!destination->format &&
        strcasecmp(strrchr(destination->path ?: "", '.') ?: "", ".svg") == 0)
        usage_error("there is no SVG output; for a flame graph, end the name in .html");
    destination->format = destination->format ?: format_of_path(destination->path);
    if (destination->format == FORMAT_PPROF && !destination->path && isatty(STDOUT_FILENO))
        usage_error("pprof is not for a terminal; name a file with -o");
}

bool print_snapshot(const struct destination *destination, const struct snapshot *snapshot) {
    struct output_file file;
    if (!output_file_open(&file, destination->path))
        return false;
    bool has_result = snapshot->processes.count || destination->format == FORMAT_JSON;
    file.output.shows_go_runtime = destination->shows_go_runtime;
    struct snapshot merged = {0};
    if (destination->merges_processes && destination->format == FORMAT_TEXT &&
        snapshot->processes.count > 1)
        merge_by_name(snapshot, &merged);
    if (has_result)
        report_snapshot(merged.processes.count ? &merged : snapshot, destination->format,
                        &file.output);
    merged_free(&merged);
    return output_file_close(&file, has_result);
}
