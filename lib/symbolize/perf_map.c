#include "symbolize/perf_map.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_SIZE_MAX (4 * KIB)
// So much of its end shows whether a file was appended to or written anew.
#define OVERLAP (4 * KIB)

// An entry is filed under its start, in buckets as wide as the power of two that holds its size. So
// an address needs two buckets of each width, and nothing is sorted when the map grows.
enum { SMALLEST_CLASS = 8 };

static uint64_t bucket_key(unsigned size_class, uint64_t bucket) {
    return bucket << 6 | size_class;
}

static void add_entry(struct perf_map *map, uint64_t start, uint32_t size, uint32_t name) {
    unsigned size_class = (unsigned)MAX(32 - __builtin_clz(size), SMALLEST_CLASS);
    uint64_t key = bucket_key(size_class, start >> size_class);
    vec_push(&map->entries, {start, size, name, (uint32_t)map_get(&map->buckets, key)});
    map_put(&map->buckets, key, map->entries.count);
    map->size_classes |= UINT64_C(1) << size_class;
}

// Reads a number and the blanks that must follow it.
static bool take_field(const char **text, uint64_t *value) {
    const char *at = *text;
    if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
        at += 2;
    const char *digits = at;
    for (*value = 0; isxdigit((unsigned char)*at) && !(*value >> 60); at++)
        *value = *value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
    *text = at + strspn(at, " \t");
    return at > digits && *text > at;
}

static void parse_line(struct perf_map *map, const char *line) {
    uint64_t start, size;
    line += strspn(line, " \t");
    if (take_field(&line, &start) && take_field(&line, &size) && size && size <= UINT32_MAX &&
        !strchr("\r\n", *line))
        add_entry(map, start, (uint32_t)size, (uint32_t)(line - map->text.items));
}

// A last line without its newline counts, and is read again once there is more.
void perf_map_parse(struct perf_map *map) {
    const char *text = buffer_string(&map->text);
    while (map->parsed < map->text.count) {
        parse_line(map, text + map->parsed);
        const char *end = memchr(text + map->parsed, '\n', map->text.count - map->parsed);
        if (!end)
            break;
        map->parsed = (size_t)(end + 1 - text);
    }
}

static bool was_appended_to(const struct perf_map *map, int fd, const struct stat *file) {
    char end[OVERLAP];
    size_t size = MIN(map->text.count, sizeof end), offset = map->text.count - size;
    return size && file->st_ino == map->inode && (size_t)file->st_size > map->text.count &&
           pread(fd, end, size, (off_t)offset) == (ssize_t)size &&
           memcmp(end, map->text.items + offset, size) == 0;
}

static void catch_up(struct perf_map *map, int fd, const struct stat *file) {
    size_t size = MIN((size_t)file->st_size, PERF_MAP_SIZE_MAX);
    int64_t modified_at = file->st_mtim.tv_sec % INT32_MAX * SECOND + file->st_mtim.tv_nsec;
    if (file->st_ino == map->inode && size == map->text.count && modified_at == map->modified_at)
        return;
    if (!was_appended_to(map, fd, file))
        perf_map_free(map);
    map->inode = file->st_ino;
    map->modified_at = modified_at;
    struct buffer *text = &map->text;
    vec_reserve(text, size - text->count + 1);
    for (ssize_t got;
         (got = pread(fd, text->items + text->count, size - text->count, (off_t)text->count)) > 0;)
        text->count += (size_t)got;
    perf_map_parse(map);
}

bool perf_map_refresh(struct perf_map *map, struct target *target, struct error *error) {
    struct passed_fds files = {0};
    target->open_path(target, PATH_OF_PERF_MAP, "", &files);
    struct stat file;
    bool exists = files.count && fstat(files.fds[0], &file) == 0;
    if (exists)
        catch_up(map, files.fds[0], &file);
    else
        perf_map_free(map);
    passed_fds_close(&files);
    if (!exists)
        return fail(error, PERF_MAP_MISSING "; " PERF_MAP_ADVICE);
    return (size_t)file.st_size <= PERF_MAP_SIZE_MAX ||
           fail(error, "only the first %zu MiB of its perf map are used", PERF_MAP_SIZE_MAX / MIB);
}

// Both are index + 1, or 0.
static uint32_t newer_in_bucket(const struct perf_map *map, uint64_t key, uint64_t address,
                                uint32_t best) {
    for (uint32_t at = (uint32_t)map_get(&map->buckets, key); at > best;) {
        const struct perf_entry *entry = &map->entries.items[at - 1];
        if (address >= entry->start && address - entry->start < entry->size)
            return at;
        at = entry->previous;
    }
    return best;
}

const char *perf_map_name(const struct perf_map *map, uint64_t address, struct arena *arena) {
    uint32_t best = 0;
    for (uint64_t left = map->size_classes; left; left &= left - 1) {
        unsigned size_class = (unsigned)__builtin_ctzll(left);
        uint64_t bucket = address >> size_class;
        best = newer_in_bucket(map, bucket_key(size_class, bucket), address, best);
        best = newer_in_bucket(map, bucket_key(size_class, bucket - 1), address, best);
    }
    if (!best)
        return NULL;
    const char *name = map->text.items + map->entries.items[best - 1].name;
    size_t length = 0;
    while (length < NAME_SIZE_MAX && !strchr("\r\n", name[length]))
        length++;
    return arena_copy(arena, name, length);
}

size_t perf_map_size(const struct perf_map *map) {
    return map->text.capacity + map->entries.capacity * sizeof(struct perf_entry) +
           map->buckets.capacity * sizeof(struct map_slot);
}

void perf_map_free(struct perf_map *map) {
    vec_free(&map->text);
    vec_free(&map->entries);
    map_free(&map->buckets);
    *map = (struct perf_map){0};
}
