// A set of labels never changes once a goroutine has it. It is a slice of pairs of strings, or up
// to Go 1.23 a map from string to string.
#include "goroutines/labels.h"

enum { LABELS_MAX = 128, TEXT_MAX = 1024 };
enum { MAP_KEEPS_SIZE = 8, ORDER_MAX = 5, CHAIN_MAX = 8, CELLS = 8 };

#define WORD (reading->runtime->word)
#define STRING_SIZE (2 * WORD)
#define PAIR_SIZE (2 * STRING_SIZE)
// A map's header, and its buckets: a hash byte for each cell, the keys, the values, and a link.
#define MAP_FLAGS WORD
#define MAP_ORDER (WORD + 1)
#define MAP_BUCKETS (WORD + 8)
#define MAP_OLD_BUCKETS (MAP_BUCKETS + WORD)
#define MAP_SIZE (MAP_OLD_BUCKETS + WORD)
#define BUCKET_VALUES (CELLS + CELLS * STRING_SIZE)
#define BUCKET_LINK (CELLS + CELLS * PAIR_SIZE)
#define BUCKET_SIZE (BUCKET_LINK + WORD)

// Something to read in the next round, for a set.
struct piece {
    size_t set;
    uint64_t address, size;
};

struct pieces {
    struct piece *items;
    size_t count, capacity;
};

struct reading {
    struct label_reader *reader;
    const struct go_runtime *runtime;
    struct pieces next;
    struct pieces strings; // keys and values in turn
};

struct label {
    size_t set;
    struct bytes key, value;
};

void labels_want(struct label_reader *reader, uint64_t address) {
    if (!address || map_get(&reader->by_address, address))
        return;
    vec_push(&reader->sets, {address});
    map_put(&reader->by_address, address, reader->sets.count);
}

static void fetch(struct reading *reading, const struct pieces *pieces) {
    struct gather *gather = &reading->reader->gather;
    gather_clear(gather);
    vec_each (piece, pieces)
        gather_add(gather, piece->address, (uint32_t)piece->size);
    gather_run(gather, reading->runtime->target);
}

static void run_round(struct reading *reading,
                      void (*take)(struct reading *reading, size_t set, struct bytes bytes)) {
    struct pieces pieces = reading->next;
    reading->next = (struct pieces){0};
    fetch(reading, &pieces);
    for (size_t i = 0; i < pieces.count; i++)
        take(reading, pieces.items[i].set, gather_get(&reading->reader->gather, i));
    vec_free(&pieces);
}

static void follow(struct reading *reading, size_t set, struct bytes bytes, size_t at,
                   size_t size) {
    uint64_t address = bytes_number(bytes, at, WORD);
    if (address)
        vec_push(&reading->next, {set, address, size});
}

static void take_string(struct reading *reading, size_t set, struct bytes bytes, size_t at) {
    if (reading->reader->sets.items[set].string_count++ < 2 * LABELS_MAX)
        vec_push(&reading->strings, {set, bytes_number(bytes, at, WORD),
                                     MIN(bytes_number(bytes, at + WORD, WORD), TEXT_MAX)});
}

static void take_slice(struct reading *reading, size_t set, struct bytes bytes) {
    follow(reading, set, bytes, 0, MIN(bytes_number(bytes, WORD, WORD), LABELS_MAX) * PAIR_SIZE);
}

static void take_pairs(struct reading *reading, size_t set, struct bytes bytes) {
    for (size_t at = 0; at < bytes.size; at += STRING_SIZE)
        take_string(reading, set, bytes, at);
}

static void take_map_pointer(struct reading *reading, size_t set, struct bytes bytes) {
    follow(reading, set, bytes, 0, MAP_SIZE);
}

// A map that stopped growing half way has some of its cells in the old buckets.
static void take_map(struct reading *reading, size_t set, struct bytes bytes) {
    size_t count = (size_t)1 << MIN(bytes_number(bytes, MAP_ORDER, 1), ORDER_MAX);
    size_t old_count = bytes_number(bytes, MAP_FLAGS, 1) & MAP_KEEPS_SIZE ? count : count / 2;
    follow(reading, set, bytes, MAP_BUCKETS, count * BUCKET_SIZE);
    follow(reading, set, bytes, MAP_OLD_BUCKETS, old_count * BUCKET_SIZE);
}

static void take_buckets(struct reading *reading, size_t set, struct bytes bytes) {
    for (size_t at = 0; at < bytes.size; at += BUCKET_SIZE) {
        for (size_t cell = 0; cell < CELLS; cell++) {
            if (bytes.data[at + cell] < reading->runtime->binary->table.layout->label_map_filled)
                continue;
            take_string(reading, set, bytes, at + CELLS + cell * STRING_SIZE);
            take_string(reading, set, bytes, at + BUCKET_VALUES + cell * STRING_SIZE);
        }
        follow(reading, set, bytes, at + BUCKET_LINK, BUCKET_SIZE);
    }
}

static int by_set_and_key(const void *first, const void *second) {
    const struct label *a = first, *b = second;
    size_t common = MIN(a->key.size, b->key.size);
    return COMPARE(a->set, b->set)                             ?:
           (common ? memcmp(a->key.data, b->key.data, common) : 0) ?:
           COMPARE(a->key.size, b->key.size);
}

static void add_text(struct buffer *text, struct bytes bytes) {
    buffer_add(text, bytes.data, bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0);
    buffer_char(text, 0);
}

static void write_sets(struct reading *reading) {
    struct label_reader *reader = reading->reader;
    fetch(reading, &reading->strings);
    VEC(struct label) labels = {0};
    for (size_t i = 0; i < reading->strings.count; i += 2)
        vec_push(&labels, {reading->strings.items[i].set, gather_get(&reader->gather, i),
                           gather_get(&reader->gather, i + 1)});
    vec_sort(&labels, by_set_and_key);
    vec_each (label, &labels) {
        struct label_set *set = &reader->sets.items[label->set];
        if (!set->size)
            set->start = reader->text.count;
        add_text(&reader->text, label->key);
        add_text(&reader->text, label->value);
        set->size = reader->text.count - set->start;
    }
    vec_free(&labels);
}

void labels_read(struct label_reader *reader, const struct go_runtime *runtime) {
    struct reading reading = {reader, runtime};
    bool is_map = runtime->binary->table.layout->label_map_filled;
    for (size_t i = 0; i < reader->sets.count; i++)
        vec_push(&reading.next,
                 {i, reader->sets.items[i].address, (is_map ? 1 : 2) * runtime->word});
    if (is_map) {
        run_round(&reading, take_map_pointer);
        run_round(&reading, take_map);
        for (int link = 0; link < CHAIN_MAX && reading.next.count; link++)
            run_round(&reading, take_buckets);
    } else {
        run_round(&reading, take_slice);
        run_round(&reading, take_pairs);
    }
    write_sets(&reading);
    vec_free(&reading.next);
    vec_free(&reading.strings);
}

struct bytes labels_get(const struct label_reader *reader, uint64_t address) {
    size_t found = address ? map_get(&reader->by_address, address) : 0;
    if (!found)
        return (struct bytes){0};
    const struct label_set *set = &reader->sets.items[found - 1];
    return bytes_slice(buffer_bytes(&reader->text), set->start, set->size);
}

void labels_clear(struct label_reader *reader) {
    map_free(&reader->by_address);
    reader->sets.count = reader->text.count = 0;
}

void labels_free(struct label_reader *reader) {
    labels_clear(reader);
    vec_free(&reader->sets);
    vec_free(&reader->text);
    gather_free(&reader->gather);
}
