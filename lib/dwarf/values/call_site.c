#include "dwarf/values/call_site.h"

#include <dwarf.h>

#include "dwarf/values/types.h"

enum { TAIL_CALLS_MAX = 64 };

// DWARF 5 took over GNU's extension under other names.
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned older,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, older, attribute);
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(either(die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
                             origin);
}

typedef bool site_test(Dwarf_Die *site, void *context);

static bool find_site(Dwarf_Die *scope, site_test *test, void *context, Dwarf_Die *found,
                      int depth) {
    die_each_child (die, scope) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
            *found = die;
            if (test(&die, context))
                return true;
        } else if (tag != DW_TAG_subprogram && depth < NESTING_MAX &&
                   find_site(&die, test, context, found, depth + 1)) {
            return true;
        }
    }
    return false;
}

// 0 if it does not say.
static uint64_t address_after(Dwarf_Die *site) {
    Dwarf_Attribute attribute;
    Dwarf_Addr after = 0;
    dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &after);
    return after;
}

static bool returns_to(Dwarf_Die *site, void *address) {
    return address_after(site) == *(uint64_t *)address;
}

static bool has_code(Dwarf_Die *function) {
    return dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges);
}

// A function of another unit is known by its name alone.
static bool is_function_of(const struct dwarf_frame *frame, Dwarf_Die *named) {
    if (has_code(named))
        return named->addr == frame->function.addr;
    Dwarf_Die function = frame->function;
    Dwarf_Attribute attribute;
    const char *names[2];
    Dwarf_Die *both[] = {named, &function};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        names[i] = dwarf_formstring(dwarf_attr_integrate(both[i], DW_AT_linkage_name, &attribute))
                       ?: dwarf_diename(both[i]);
    return !frame->is_clone && names[0] && names[1] && strcmp(names[0], names[1]) == 0;
}

struct tail_search {
    const struct dwarf_frame *frame;
    int budget;
    const void *ignored; // a site's `addr`
};

// Tail calls are followed within the unit. One that leaves it is taken not to come back.
static bool may_come_back(Dwarf_Die *site, void *context) {
    struct tail_search *search = context;
    Dwarf_Attribute attribute;
    Dwarf_Die callee, found;
    if (site->addr == search->ignored ||
        !either(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute))
        return false;
    return !origin_of(site, &callee) || search->budget-- <= 0 ||
           is_function_of(search->frame, &callee) ||
           find_site(&callee, may_come_back, search, &found, 0);
}

// Finds a tail call of `function`, other than `ignored`, that may lead to the frame's function.
static bool find_way(const struct dwarf_frame *frame, Dwarf_Die function, const void *ignored,
                     Dwarf_Die *site) {
    return find_site(&function, may_come_back,
                     &(struct tail_search){frame, TAIL_CALLS_MAX, ignored}, site, 0);
}

// The one function of the frame's own unit that `named` stands for.
static bool find_neighbour(const struct dwarf_frame *frame, Dwarf_Die *named, Dwarf_Die *found) {
    Dwarf_Die function = frame->function, unit;
    size_t count = 0;
    if (dwarf_diecu(&function, &unit, NULL, NULL))
        die_each_child (die, &unit)
            if (dwarf_tag(&die) == DW_TAG_subprogram && has_code(&die) &&
                (has_code(named) || dwarf_hasattr_integrate(&die, DW_AT_external)) &&
                is_function_of(&(struct dwarf_frame){.function = die}, named)) {
                *found = die;
                count++;
            }
    return count == 1;
}

// The caller called `named`, which may have had just one way to jump to the frame's function. It
// had then put back the registers that calls preserve, so those are the caller's.
static bool follow_tail_call(const struct dwarf_frame *frame, Dwarf_Die *named,
                             struct call_site *site) {
    Dwarf_Die between, other;
    if (!find_neighbour(frame, named, &between) || !find_way(frame, between, NULL, &site->die) ||
        !origin_of(&site->die, &other) || !is_function_of(frame, &other) ||
        find_way(frame, between, site->die.addr, &other))
        return false;
    site->frame = *frame;
    site->frame.function = between;
    site->frame.is_clone = false;
    site->frame.is_in_call = true;
    site->frame.address = address_after(&site->die) - 1;
    site->frame.registers = frame->caller->registers;
    site->frame.is_gone = true;
    return true;
}

bool call_site_of(const struct dwarf_frame *frame, struct call_site *site) {
    if (!frame->caller)
        return false;
    *site = (struct call_site){.frame = *frame->caller};
    Dwarf_Die other;
    uint64_t after_call = site->frame.address + 1;
    if (!find_site(&site->frame.function, returns_to, &after_call, &site->die, 0) ||
        find_way(frame, frame->function, NULL, &other))
        return false;
    if (!origin_of(&site->die, &other))
        return either(&site->die, DW_AT_call_target, DW_AT_GNU_call_site_target, &site->target);
    return is_function_of(frame, &other) || follow_tail_call(frame, &other, site);
}

bool is_register_location(const Dwarf_Op *operation, uint64_t *number) {
    *number = operation->atom == DW_OP_regx ? operation->number
                                            : (uint64_t)(operation->atom - DW_OP_reg0);
    return operation->atom == DW_OP_regx || *number < 32;
}

static bool is_passed_in(Dwarf_Die *argument, uint64_t wanted) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    uint64_t number;
    return dwarf_attr(argument, DW_AT_location, &attribute) &&
           dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
           is_register_location(operations, &number) && number == wanted;
}

static bool is_passed_as(Dwarf_Die *argument, const Dwarf_Die *parameter) {
    Dwarf_Attribute attribute;
    Dwarf_Die named;
    return dwarf_formref_die(
               either(argument, DW_AT_call_parameter, DW_AT_abstract_origin, &attribute), &named) &&
           named.addr == parameter->addr;
}

bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
                        Dwarf_Attribute *value) {
    die_each_child (argument, site)
        if (parameter ? is_passed_as(&argument, parameter)
                      : is_passed_in(&argument, register_number))
            return either(&argument, DW_AT_call_value, DW_AT_GNU_call_site_value, value);
    return false;
}
