#include "daemon/config/dump_settings.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/config/ini_file.h"

// As "100M", "1.5 GiB" or "64kB", all in powers of 1,024.
static bool take_size(const char *item, uint64_t *size, struct error *error) {
    static const char prefixes[] = "KMGT";
    char *rest;
    double number = strtod(item, &rest);
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;
    if (prefix) {
        number *= (double)(KIB << 10 * (prefix - prefixes));
        rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
    }
    if (!(number >= 4 * KIB && number < 1e18) || (*rest && strcasecmp(rest, "B") != 0))
        return fail(error, "limit takes a size of 4K or more, such as 100M, not \"%s\"", item);
    *size = (uint64_t)number;
    return true;
}

bool dump_settings_take(struct dump_settings *settings, const char *key, const char *item,
                        struct error *error) {
    if (strcmp(key, "directory") == 0)
        return ini_take_path(key, item, &settings->directory, error);
    if (strcmp(key, "limit") == 0)
        return take_size(item, &settings->limit, error);
    return fail(error, "unknown key %s; [dumps] takes directory and limit", key);
}

int dump_directory_open(const char *path, struct error *error) {
    struct stat status;
    bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
    int directory = exists ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (directory < 0 || fstat(directory, &status))
        error_set(error, ERROR_OTHER, "%s: %m", path);
    else if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        error_set(error, ERROR_OTHER, "%s: it must belong to uid %u, and no other may write there",
                  path, geteuid());
    else
        return directory;
    close_fd(&directory);
    return -1;
}

bool dump_settings_check(const struct dump_settings *settings, struct error *error) {
    if (!settings->directory)
        return fail(error, "[dumps] needs a directory");
    int directory = dump_directory_open(settings->directory, error);
    bool ok = directory >= 0;
    close_fd(&directory);
    return ok;
}
