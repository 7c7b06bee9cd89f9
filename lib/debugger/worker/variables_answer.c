// The variables of one frame of a retained snapshot.
#include <inttypes.h>

#include "base/escape.h"
#include "debugger/worker/answer.h"
#include "demangle/demangle.h"
#include "dwarf/debuginfo.h"
#include "dwarf/values/types.h"
#include "dwarf/values/value_text.h"

// An argument may have been passed on through this many callers.
enum { CALLERS_MAX = 8, NAME_SIZE_MAX = 1024 };
// A page is cut short at this much text.
#define PAGE_TEXT_MAX (4 * MIB)

struct inspection {
    const struct question *question;
    struct retained *retained;
    struct retained_stack stack;
    struct retained_memory memory;
    struct frame_state states[1 + CALLERS_MAX];
    struct dwarf_frame frames[1 + CALLERS_MAX];
    WIRE(Variables) answer;
    size_t text_size;
};

static const struct location *location_at(const struct inspection *inspection, size_t index) {
    return &inspection->retained->process->locations
                .items[inspection->stack.stack->locations[index]];
}

static bool is_clone(const struct location *location) {
    const char *name =
        location->frames.count ? location->frames.items[location->frames.count - 1].function : NULL;
    return name &&
           (strstr(name, ".part.") || strstr(name, ".isra.") || strstr(name, ".constprop."));
}

// Fills the frame in `slot`, and gives the DIE of one of the location's functions unless `scope` is
// NULL. False if DWARF does not describe it.
static bool open_frame(struct inspection *inspection, size_t slot, size_t index, size_t function,
                       Dwarf_Die *scope) {
    struct process_view *view = &inspection->retained->view;
    const struct location *location = location_at(inspection, index);
    uint64_t address = location->address - location->is_return_address;
    struct loaded_module *loaded = address_space_module(&view->space, address);
    if (!loaded || !loaded->module || !module_debuginfo(loaded->module, &loaded->origin))
        return false;
    address -= loaded->bias;
    struct source_frame_list unused = {0};
    module_source_frames(loaded->module, &loaded->origin, address, &unused); // finds a split unit
    vec_free(&unused);
    struct function_table *table = debuginfo_functions(loaded->module->debuginfo, address);
    uint32_t chain[NESTING_MAX];
    size_t depth = table ? function_table_find(table, address, chain) : 0;
    if (!depth)
        return false;
    struct frame_state *state = &inspection->states[slot];
    *state = retained_state(inspection->retained, &inspection->stack, index);
    inspection->frames[slot] = (struct dwarf_frame){.arch = view->target->arch,
                                                    .registers = &state->registers,
                                                    .memory = &inspection->memory.memory,
                                                    .cfa = state->cfa,
                                                    .address = address,
                                                    .bias = loaded->bias,
                                                    .list_base = table->base,
                                                    .function = table->scopes.items[*chain].die,
                                                    .is_in_call = location->is_return_address,
                                                    .is_clone = is_clone(location)};
    if (!scope)
        return true;
    // Names that came from elsewhere may show other inlined calls than DWARF does.
    size_t level = location->frames.count ? location->frames.count - 1 - function : 0;
    if (level && depth != location->frames.count)
        return false;
    *scope = table->scopes.items[chain[level]].die;
    return true;
}

static void open_callers(struct inspection *inspection, size_t index) {
    for (size_t slot = 1; slot <= CALLERS_MAX && index + slot < inspection->stack.stack->depth &&
                          location_at(inspection, index + slot)->is_return_address &&
                          open_frame(inspection, slot, index + slot, 0, NULL);
         slot++)
        inspection->frames[slot - 1].caller = &inspection->frames[slot];
}

// Takes the text, and leaves the buffer empty.
static char *take_text(struct inspection *inspection, struct buffer *text, size_t size_max) {
    struct buffer valid = {0};
    text->count = MIN(text->count, size_max);
    escape_for_terminal(&valid, buffer_string(text));
    char *kept = arena_copy(inspection->question->arena, valid.items, valid.count);
    inspection->text_size += valid.count;
    vec_free(&valid);
    text->count = 0;
    return kept;
}

static uint64_t address_of(const struct dwarf_frame *frame, const struct value *value) {
    unsigned __int128 pointer;
    unsigned bits;
    if (value_kind(value) == KIND_POINTER)
        return value_bits(frame, value, &pointer, &bits) ? 0 : (uint64_t)pointer;
    return value->where.is_in_memory ? value->where.address : 0;
}

static void add_function_name(struct inspection *inspection, uint64_t address,
                              struct buffer *text) {
    struct loaded_module *loaded = address_space_module(&inspection->retained->view.space, address);
    struct symbol symbol;
    if (loaded && loaded->module &&
        module_find_symbol(loaded->module, &loaded->origin, address - loaded->bias, &symbol) &&
        symbol.address == address - loaded->bias)
        buffer_format(text, " <%.*s>", NAME_SIZE_MAX,
                      demangle(inspection->question->arena, symbol.name));
}

// `parent` is NULL for a variable itself.
static WIRE(Variable) *add_value(struct inspection *inspection, const struct value *value,
                                 const struct value *parent, uint64_t index) {
    const struct dwarf_frame *frame = inspection->frames;
    WIRE(Variable) *out = ARENA_NEW(inspection->question->arena, WIRE(Variable), 1);
    stackpeek__v1__variable__init(out);
    struct buffer text = {0};
    if (value->name)
        buffer_text(&text, value->name);
    else if (parent && value_kind(parent) == KIND_ARRAY)
        buffer_format(&text, "[%" PRIu64 "]", index);
    else
        buffer_format(&text, "*%s", parent && parent->name ? parent->name : "");
    out->name = take_text(inspection, &text, NAME_SIZE_MAX);
    type_name(value->type, &text);
    out->type = take_text(inspection, &text, NAME_SIZE_MAX);
    out->status = (int)value_text(frame, value, &text);
    out->address = address_of(frame, value);
    if (value_kind(value) == KIND_POINTER)
        add_function_name(inspection, out->address, &text);
    out->value = take_text(inspection, &text, SIZE_MAX);
    vec_free(&text);
    out->child_count = out->status ? 0 : value_child_count(frame, value);
    out->array = value_kind(value) == KIND_ARRAY;
    return inspection->answer.variables[inspection->answer.n_variables++] = out;
}

static struct page begin_page(struct inspection *inspection, uint64_t total) {
    struct page page = page_within(inspection->question->message->list_variables->page, total);
    page.end = page.first + MIN(page.end - page.first, VARIABLES_PAGE_MAX);
    inspection->answer.total = total;
    inspection->answer.variables =
        ARENA_NEW(inspection->question->arena, WIRE(Variable) *, page.end - page.first);
    return page;
}

static bool has_room(const struct inspection *inspection) {
    return inspection->text_size < PAGE_TEXT_MAX && clock_now() < inspection->question->deadline;
}

static void list_variables(struct inspection *inspection, const struct variable_list *variables) {
    struct page page = begin_page(inspection, variables->count);
    for (size_t i = page.first; i < page.end && has_room(inspection); i++) {
        struct value value;
        variable_value(inspection->frames, &variables->items[i].die, &value);
        add_value(inspection, &value, NULL, i)->argument = variables->items[i].is_argument;
    }
}

static bool list_children(struct inspection *inspection, const struct variable_list *variables) {
    const WIRE(ListVariables) *asked = inspection->question->message->list_variables;
    const struct dwarf_frame *frame = inspection->frames;
    struct value parent, child;
    bool ok = *asked->path < variables->count;
    if (ok)
        variable_value(frame, &variables->items[*asked->path].die, &parent);
    for (size_t i = 1; ok && i < asked->n_path; i++)
        ok = value_child(frame, &parent, asked->path[i], &parent);
    if (!ok)
        return fail_as(inspection->question->error, ERROR_BAD_REQUEST,
                       "the path leads to no variable");
    struct page page = begin_page(inspection, value_child_count(frame, &parent));
    for (size_t i = page.first;
         i < page.end && has_room(inspection) && value_child(frame, &parent, i, &child); i++)
        add_value(inspection, &child, &parent, i);
    return true;
}

bool answer_variables(const struct question *question, struct retained *retained) {
    const WIRE(ListVariables) *asked = question->message->list_variables;
    struct inspection inspection = {question, retained, .answer = WIRE_INIT(VARIABLES)};
    if (!retained_find(retained, asked->tid, asked->goroutine, &inspection.stack, question->error))
        return false;
    if (asked->location >= inspection.stack.stack->depth ||
        asked->frame >= MAX(location_at(&inspection, asked->location)->frames.count, 1))
        return fail_as(question->error, ERROR_BAD_REQUEST, "the stack has no such frame");
    inspection.memory = retained_memory_of(retained, inspection.stack.memory);
    struct variable_list variables = {0};
    Dwarf_Die scope;
    if (open_frame(&inspection, 0, asked->location, asked->frame, &scope)) {
        open_callers(&inspection, asked->location);
        scope_variables(&scope, inspection.frames->address, &variables);
    }
    bool ok = true;
    if (asked->n_path)
        ok = list_children(&inspection, &variables);
    else
        list_variables(&inspection, &variables);
    if (ok)
        response_encode_body(question->request->id, RESPONSE_BODY(VARIABLES), &inspection.answer,
                             question->out);
    vec_free(&variables);
    return ok;
}
