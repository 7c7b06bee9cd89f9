#include "goroutines/runtime.h"

#include "base/map.h"
#include "go/machine.h"

enum { REASON_LENGTH_MAX = 128 };
enum { GOROUTINES_MAX = 1 << 30, THREADS_MAX = 1 << 20 };

static bool read_record(const struct go_runtime *runtime, const struct record_layout *layout,
                        uint64_t address, void *record) {
    uint8_t bytes[layout->size];
    bool ok = address && target_read(runtime->target, address, bytes, layout->size);
    return record_parse(layout, (struct bytes){bytes, ok ? layout->size : 0}, record);
}

bool go_runtime_read_g(const struct go_runtime *runtime, uint64_t address, struct g_record *g) {
    return read_record(runtime, &runtime->layouts.g, address, g);
}

bool go_runtime_read_m(const struct go_runtime *runtime, uint64_t address, struct m_record *m) {
    return read_record(runtime, &runtime->layouts.m, address, m);
}

static uint64_t read_word(const struct go_runtime *runtime, uint64_t address) {
    uint64_t word = 0;
    return target_read(runtime->target, address, &word, runtime->word) ? word : 0;
}

// An append stores the three words one by one. Two equal readings with a filled last item mean
// that they belong together.
static bool read_list(const struct go_runtime *runtime, uint64_t header, uint64_t *address,
                      uint64_t *count) {
    size_t word = runtime->word;
    for (int attempt = 0; attempt < 100; attempt++) {
        uint8_t words[3 * sizeof(uint64_t)];
        struct bytes slice = {words, sizeof words};
        if (!target_read(runtime->target, header, words, 3 * word))
            return false;
        *address = bytes_number(slice, 0, word);
        *count = bytes_number(slice, word, word);
        if (!*address || !*count || *count > GOROUTINES_MAX)
            return false;
        if (*count <= bytes_number(slice, 2 * word, word) &&
            read_word(runtime, *address + (*count - 1) * word) &&
            read_word(runtime, header) == *address)
            return true;
    }
    return false;
}

bool go_runtime_list(const struct go_runtime *runtime, uint64_t *address, uint64_t *count) {
    return read_list(runtime, runtime->all_goroutines, address, count);
}

static void read_threads(const struct go_runtime *runtime, uint64_t head,
                         struct go_threads *threads) {
    struct map seen = {0};
    threads->count = 0;
    for (struct go_thread thread = {read_word(runtime, head)};
         threads->count < THREADS_MAX && !map_get(&seen, thread.address) &&
         go_runtime_read_m(runtime, thread.address, &thread.m);
         thread.address = thread.m.next) {
        map_put(&seen, thread.address, true);
        vec_push(threads, thread);
    }
    map_free(&seen);
}

void go_runtime_threads(const struct go_runtime *runtime, struct go_threads *threads) {
    read_threads(runtime, runtime->all_threads, threads);
}

uint64_t go_runtime_callback_sp(const struct go_runtime *runtime, const struct g_record *g) {
    struct m_record m;
    struct g_record g0;
    return g->locked_m && go_machine_of(runtime->target->arch)->chains_callbacks &&
                   go_runtime_read_m(runtime, g->locked_m, &m) &&
                   go_runtime_read_g(runtime, m.g0, &g0)
               ? g0.sp
               : 0;
}

struct candidates {
    const struct go_runtime *runtime;
    struct map variables;
};

static void add_if_zeroed_variable(void *context, uint64_t address) {
    struct candidates *candidates = context;
    const struct go_runtime *runtime = candidates->runtime;
    struct go_span span = runtime->binary->zeroed_variables;
    if (address % runtime->word == 0 && address >= span.start && address < span.end)
        map_put(&candidates->variables, address + runtime->bias, true);
}

// `allgs` is the slice that allgadd appends to, and a g points to itself.
static void find_goroutines(struct go_runtime *runtime, const struct map *variables) {
    for (size_t i = 0; i < variables->capacity && !runtime->all_goroutines; i++) {
        uint64_t header = variables->slots[i].key, list, count;
        if (!variables->slots[i].value || !map_get(variables, header + runtime->word) ||
            !map_get(variables, header + 2 * runtime->word) ||
            !read_list(runtime, header, &list, &count))
            continue;
        uint64_t first = read_word(runtime, list);
        struct g_record g;
        if (go_runtime_read_g(runtime, first, &g) && g.self == first)
            runtime->all_goroutines = header;
    }
}

// `allm` is the longest list that mcommoninit uses, and an m's own g points back to it.
static void find_threads(struct go_runtime *runtime, const struct map *variables) {
    struct go_threads threads = {0};
    for (size_t i = 0, longest = 0; i < variables->capacity; i++) {
        if (!variables->slots[i].value)
            continue;
        read_threads(runtime, variables->slots[i].key, &threads);
        struct g_record g0;
        if (threads.count > longest && go_runtime_read_g(runtime, vec_last(&threads)->m.g0, &g0) &&
            g0.m == vec_last(&threads)->address) {
            longest = threads.count;
            runtime->all_threads = variables->slots[i].key;
        }
    }
    vec_free(&threads);
}

// The table starts with an empty string and these two.
static uint64_t find_wait_reasons(struct go_binary *binary) {
    static const char first[] = "GC assist marking", second[] = "IO wait";
    size_t word = binary->data.word, string_size = 2 * word;
    uint64_t start = binary->variables.start;
    struct bytes data = go_data_bytes(&binary->data, start, binary->variables.end - start);
    for (size_t at = string_size; at < data.size; at += word)
        if (bytes_number(data, at + word, word) == strlen(first) &&
            bytes_number(data, at + string_size + word, word) == strlen(second) &&
            bytes_are(go_data_slice(&binary->data, start + at, 1), first))
            return start + at - string_size;
    return 0;
}

static struct bytes numbered_reason(const struct go_runtime *runtime, uint64_t number) {
    if (!runtime->wait_reasons)
        return (struct bytes){0};
    return go_data_slice(&runtime->binary->data, runtime->wait_reasons + number * 2 * runtime->word,
                         1);
}

enum wait_class wait_class_of(struct bytes reason) {
    static const struct {
        const char *start;
        enum wait_class class;
    } classes[] = {{"chan ", WAIT_CHANNEL},
                   {"semacquire", WAIT_SEMAPHORE},
                   {"sync.Mutex.", WAIT_SEMAPHORE},
                   {"sync.RWMutex.", WAIT_SEMAPHORE},
                   {"coroutine", WAIT_COROUTINE}};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (bytes_start_with(reason, classes[i].start))
            return classes[i].class;
    return WAIT_OTHER;
}

static void classify_reasons(struct go_runtime *runtime) {
    struct bytes reason;
    for (uint64_t number = 1;
         number <= UINT8_MAX && (reason = numbered_reason(runtime, number)).size; number++)
        runtime->wait_classes[number] = wait_class_of(reason);
}

// Lets `choose` pick among the variables that a function's code seems to use.
static bool search(struct go_runtime *runtime, const char *function_name,
                   void (*choose)(struct go_runtime *runtime, const struct map *variables)) {
    const struct go_binary *binary = runtime->binary;
    struct go_function function;
    if (!go_function_named(&binary->table.code, function_name, &function))
        return false;
    struct candidates candidates = {runtime};
    go_machine_of(runtime->target->arch)
        ->find_addresses(go_data_bytes(&binary->data, function.entry, function.size),
                         function.entry, add_if_zeroed_variable, &candidates);
    choose(runtime, &candidates.variables);
    map_free(&candidates.variables);
    return true;
}

enum go_found go_runtime_find(struct go_runtime *runtime, struct target *target,
                              struct go_binary *binary, uint64_t bias, struct error *error) {
    *runtime = (struct go_runtime){target, binary, bias, binary->data.word};
    if (!go_machine_of(target->arch)) {
        error_set(error, ERROR_UNSUPPORTED, "goroutines cannot be read on %s", target->arch->name);
        return GO_DAMAGED;
    }
    const char *problem = NULL;
    if (!record_layouts_read(binary, &runtime->layouts))
        problem = "description of goroutines";
    else if (!search(runtime, "runtime.allgadd", find_goroutines) ||
             !search(runtime, "runtime.mcommoninit", find_threads))
        problem = "function table";
    else if (!runtime->all_goroutines && (runtime->all_threads || binary->is_too_new))
        problem = "list of goroutines";
    if (problem) {
        go_binary_blame(binary, problem, error);
        return GO_DAMAGED;
    }
    if (runtime->all_goroutines && !runtime->layouts.has_reason_strings)
        runtime->wait_reasons = find_wait_reasons(binary);
    classify_reasons(runtime);
    return runtime->all_goroutines ? GO_FOUND : GO_NOT_FOUND;
}

struct bytes go_wait_reason(const struct go_runtime *runtime, const struct g_record *g) {
    if (g_state(g) != GOROUTINE_WAITING && g_state(g) != GOROUTINE_LEAKED)
        return (struct bytes){0};
    struct bytes text = runtime->layouts.has_reason_strings
                            ? go_data_bytes(&runtime->binary->data, g->wait_reason - runtime->bias,
                                            g->reason_length)
                            : numbered_reason(runtime, g->wait_reason);
    return text.size <= REASON_LENGTH_MAX ? text : (struct bytes){0};
}
