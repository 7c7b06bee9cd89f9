// Scopes, variables, registers and memory.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "client/dap/adapter.h"

#define REFUSE(...) fail_as(error, ERROR_BAD_REQUEST, __VA_ARGS__)

enum { ANONYMOUS_MAX = 256 };

static uint64_t add_container(struct adapter *adapter, struct container container) {
    vec_push(&adapter->view.containers, container);
    return adapter->containers_before + adapter->view.containers.count;
}

static struct container child_of(struct adapter *adapter, const struct container *parent,
                                 uint64_t index, bool is_array) {
    size_t length = parent->path_length;
    uint64_t *path = ARENA_NEW(&adapter->view.process->arena, uint64_t, length + 1);
    for (size_t i = 0; i < length; i++)
        path[i] = parent->path[i];
    path[length] = index;
    return (struct container){CONTAINER_VARIABLE, parent->frame, path, length + 1, is_array};
}

bool handle_scopes(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                   struct error *error) {
    static const char *const names[][2] = {[SCOPE_ARGUMENTS] = {"Arguments", "arguments"},
                                           [SCOPE_LOCALS] = {"Locals", "locals"},
                                           [SCOPE_REGISTERS] = {"Registers", "registers"}};
    struct frame_name frame;
    if (!find_frame(&adapter->view, get_number(arguments, "frameId"), &frame, error))
        return false;
    open_list(body, "scopes");
    for (unsigned kind = 0; kind < COUNT_OF(names); kind++) {
        open_item(body);
        put_text(body, "name", names[kind][0]);
        put_text(body, "presentationHint", names[kind][1]);
        put_number(body, "variablesReference",
                   add_container(adapter, (struct container){kind, frame}));
        buffer_text(body, ",\"expensive\":false}");
    }
    buffer_char(body, ']');
    return true;
}

static void put_register(struct buffer *body, const char *name, bool is_known, uint64_t value) {
    open_item(body);
    put_text(body, "name", name);
    if (is_known) {
        put_address(body, "value", value);
        put_address(body, "memoryReference", value);
    } else {
        put_text(body, "value", "<unknown>");
    }
    buffer_text(body, ",\"variablesReference\":0}");
}

static bool put_registers(struct adapter *adapter, struct frame_name frame, struct buffer *body,
                          struct error *error) {
    const struct arch *arch = arch_named(adapter->view.process->arch);
    struct frame_state state;
    if (!arch)
        return fail_as(error, ERROR_UNSUPPORTED, "this version does not know the architecture");
    if (!held_state(&adapter->view.held, frame, &state, error))
        return false;
    for (unsigned number = 0; number < arch->register_count; number++)
        put_register(body, arch->register_names[number], registers_has(&state.registers, number),
                     state.registers.values[number]);
    put_register(body, "cfa", state.cfa, state.cfa);
    return true;
}

struct listing {
    struct adapter *adapter;
    struct container parent;
    struct buffer *body;
    // For a search.
    const char *name;
    struct container found;
    bool is_leaf;                    // what was found has no members
    VEC(struct container) anonymous; // unions and structs whose members count as the parent's own
};

// The members that `variables` and `evaluate` have in common.
static void put_value(struct listing *listing, const char *key, uint64_t index,
                      const WIRE(Variable) *variable) {
    struct buffer *body = listing->body;
    struct adapter *adapter = listing->adapter;
    put_text(body, key, variable->value);
    put_text(body, "type", variable->type);
    bool opens = variable->child_count && listing->parent.path_length < VARIABLE_PATH_MAX;
    put_number(
        body, "variablesReference",
        opens ? add_container(adapter, child_of(adapter, &listing->parent, index, variable->array))
              : 0);
    if (opens && variable->array)
        put_number(body, "indexedVariables", MIN(variable->child_count, INT32_MAX));
    if (variable->address)
        put_address(body, "memoryReference", variable->address);
    buffer_text(body, ",\"presentationHint\":{\"attributes\":[\"readOnly\"]}");
}

static void put_variable(void *context, uint64_t index, const WIRE(Variable) *variable) {
    struct listing *listing = context;
    if (listing->parent.kind == (variable->argument ? SCOPE_LOCALS : SCOPE_ARGUMENTS))
        return;
    open_item(listing->body);
    put_text(listing->body, "name", variable->name);
    put_value(listing, "value", index, variable);
    buffer_char(listing->body, '}');
}

static bool list(struct listing *listing, uint64_t first, uint64_t count,
                 void (*take)(void *, uint64_t, const WIRE(Variable) *), struct error *error) {
    const struct container *parent = &listing->parent;
    struct variable_query query = {parent->frame, parent->path, parent->path_length, first, count,
                                   take,          listing};
    return held_variables(&listing->adapter->view.held, &query, error);
}

bool handle_variables(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                      struct error *error) {
    uint64_t number = get_number(arguments, "variablesReference");
    uint64_t index = number - adapter->containers_before - 1;
    if (index >= adapter->view.containers.count)
        return REFUSE("the current snapshot has no variables reference %" PRIu64, number);
    struct listing listing = {adapter, adapter->view.containers.items[index], body};
    const struct container *parent = &listing.parent;
    bool is_paged = parent->kind == CONTAINER_VARIABLE, ok = true;
    open_list(body, "variables");
    if (strcmp(get_text(arguments, "filter") ?: "", parent->is_array ? "named" : "indexed") != 0)
        ok = parent->kind == SCOPE_REGISTERS
                 ? put_registers(adapter, parent->frame, body, error)
                 : list(&listing, is_paged ? get_number(arguments, "start") : 0,
                        is_paged ? get_number(arguments, "count") : 0, put_variable, error);
    buffer_char(body, ']');
    return ok;
}

// The last of several with the name is the innermost.
static void take_if_named(void *context, uint64_t index, const WIRE(Variable) *variable) {
    struct listing *listing = context;
    if (strcmp(variable->name, "(anonymous)") == 0 &&
        listing->parent.path_length < VARIABLE_PATH_MAX)
        vec_push(&listing->anonymous, child_of(listing->adapter, &listing->parent, index, false));
    if (strcmp(variable->name, listing->name) != 0)
        return;
    listing->is_leaf = !variable->child_count;
    listing->body->count = 0;
    put_value(listing, "result", index, variable);
    listing->found = child_of(listing->adapter, &listing->parent, index, variable->array);
}

// The length of the name or the index in brackets at `text`; 0 if there is neither.
static size_t step_length(const char *text) {
    size_t length = *text == '[';
    while (*text == '[' ? isdigit((unsigned char)text[length])
                        : isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return *text != '[' ? length : text[length] == ']' ? length + 1 : 0;
}

// Leaves the body empty if the last thing found has no such member.
static bool find_member(struct listing *listing, struct error *error) {
    bool is_index = *listing->name == '[';
    listing->parent = listing->found;
    listing->body->count = 0;
    bool ok = list(listing, is_index ? strtoull(listing->name + 1, NULL, 10) : 0, is_index,
                   take_if_named, error);
    for (size_t i = 0;
         ok && !listing->body->count && i < MIN(listing->anonymous.count, ANONYMOUS_MAX); i++) {
        listing->parent = listing->anonymous.items[i];
        ok = list(listing, 0, 0, take_if_named, error);
    }
    vec_free(&listing->anonymous);
    return ok;
}

bool handle_evaluate(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                     struct error *error) {
    struct listing listing = {adapter, .body = body};
    const char *at = get_text(arguments, "expression") ?: "";
    if (!find_frame(&adapter->view, get_number(arguments, "frameId"), &listing.found.frame, error))
        return false;
    do {
        at += *at == '.' ? 1 : starts_with(at, "->") ? 2 : 0;
        size_t length = step_length(at);
        if (!length || (at[length] && !strchr(".-[", at[length])))
            return REFUSE("stackpeek runs no code and changes nothing: it evaluates only a frame's "
                          "variables and their members, as in a.b->c[1]");
        listing.name = arena_copy(&adapter->view.process->arena, at, length);
        if (listing.is_leaf)
            return REFUSE("what comes before \"%s\" is null, unknown or has no members",
                          listing.name);
        if (!find_member(&listing, error))
            return false;
        if (!body->count)
            return REFUSE("there is no \"%s\" here", listing.name);
        at += length;
    } while (*at);
    return true;
}

static void put_base64(struct buffer *out, const char *key, const uint8_t *data, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    put_key(out, key);
    buffer_char(out, '"');
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_char(out, at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    buffer_char(out, '"');
}

bool handle_read_memory(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                        struct error *error) {
    enum { PAGE = 4096 };
    const char *reference = get_text(arguments, "memoryReference") ?: "";
    char *end;
    errno = 0;
    uint64_t address = strtoull(reference, &end, starts_with(reference, "0x") ? 16 : 10);
    if (!isdigit((unsigned char)*reference) || *end || errno)
        return REFUSE("\"%.64s\" is not an address", reference);
    address += (uint64_t)json_integer_value(json_object_get(arguments, "offset"));
    size_t wanted = MIN(get_number(arguments, "count"), MEMORY_READ_MAX);
    struct memory_read read = {address, alloc_zeroed(wanted, 1), wanted};
    bool ok = held_read(&adapter->view.held, &read, error);
    put_address(body, "address", address);
    put_base64(body, "data", read.out, read.size);
    if (read.size < wanted) // more may have been captured from the next page on
        put_number(body, "unreadableBytes",
                   MIN(wanted - read.size, PAGE - (address + read.size) % PAGE));
    free(read.out);
    return ok;
}
