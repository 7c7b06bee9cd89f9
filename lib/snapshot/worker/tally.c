#include "snapshot/worker/tally.h"

#include "snapshot/stacks/assemble.h"
#include "snapshot/stacks/capture.h"

enum { DEBTS_MAX = 16 };
// The places of a running thread, and of one in a wait that we could not see.
enum { PLACE_RUNNING, PLACE_ANY_WAIT };

// What is counted: a thread as it was then, and its stack.
struct sight {
    struct thread thread;
    uint32_t trace;
};

// Periods at a place whose whole stack we lack. The next whole stack at that place gets them.
struct debt {
    uint64_t place;
    uint32_t count;
    struct sight known; // what stands if none comes
};

struct account {
    struct look look; // its tid is 0 once the thread has gone
    struct sight parked, running;
    uint64_t parked_place;
    bool is_parked_whole, has_run;
    VEC(struct debt) debts;
};

static struct account *account_of(struct tally *tally, pid_t tid) {
    size_t found = map_get(&tally->account_index, (uint64_t)tid);
    if (!found || !tally->accounts.items[found - 1].look.tid) {
        vec_push(&tally->accounts, {.look = {.tid = tid, .stack_size = FIRST_STACK_SIZE}});
        map_put(&tally->account_index, (uint64_t)tid, found = tally->accounts.count);
    }
    return &tally->accounts.items[found - 1];
}

static void count_sight(struct tally *tally, const struct sight *sight, uint32_t count) {
    const struct thread *thread = &sight->thread;
    struct {
        uint32_t trace, tid, syscall, state;
        char name[THREAD_NAME_SIZE];
    } key = {sight->trace, thread->tid, thread->syscall, thread->state};
    if (!count)
        return;
    memcpy(key.name, thread->name, strnlen(thread->name, sizeof key.name));
    uint32_t index = intern(&tally->keys, &key, sizeof key);
    if (index == tally->counts.count)
        vec_push(&tally->counts, {.thread = *thread,
                                  .trace = trace_at(&tally->traces, sight->trace),
                                  .is_present = true});
    tally->counts.items[index].thread.samples += count;
    tally->counts.items[index].thread.stopped |= thread->stopped;
}

static void settle(struct tally *tally, struct account *account, struct debt *debt,
                   const struct sight *sight) {
    count_sight(tally, sight, debt->count);
    *debt = account->debts.items[--account->debts.count];
}

static void owe(struct tally *tally, struct account *account, struct debt new) {
    struct debt *smallest = account->debts.items;
    vec_each (debt, &account->debts) {
        if (debt->place == new.place) {
            debt->count += new.count;
            return;
        }
        smallest = debt->count < smallest->count ? debt : smallest;
    }
    if (account->debts.count == DEBTS_MAX)
        settle(tally, account, smallest, &smallest->known);
    vec_push(&account->debts, new);
}

static void pay(struct tally *tally, struct account *account, uint64_t place,
                const struct sight *sight) {
    for (size_t i = account->debts.count; i--;) {
        struct debt *debt = &account->debts.items[i];
        if (debt->place == place || (debt->place == PLACE_ANY_WAIT && place != PLACE_RUNNING))
            settle(tally, account, debt, sight);
    }
}

// No later stack will come, so the last one at the same place serves.
static void close_account(struct tally *tally, struct account *account) {
    if (account->has_run)
        pay(tally, account, PLACE_RUNNING, &account->running);
    if (account->is_parked_whole)
        pay(tally, account, account->parked_place, &account->parked);
    vec_each (debt, &account->debts)
        count_sight(tally, &debt->known, debt->count);
    vec_free(&account->debts);
    account->look.tid = 0;
    tally->has_closed_accounts = true;
}

static uint64_t place_of(const struct arch *arch, const struct thread_copy *copy) {
    if (copy->thread.state == STATE_RUNNING)
        return PLACE_RUNNING;
    uint64_t words[] = {copy->registers.values[arch->pc], copy->registers.values[arch->sp]};
    return copy->registers.known ? MAX(hash_bytes(words, sizeof words), 2) : PLACE_ANY_WAIT;
}

static bool add_copy(struct tally *tally, struct account *account, struct sample sample,
                     const struct thread_copy *copy, bool may_survey) {
    struct thread_record record = {.trace = tally->walked, .look = account->look};
    bool is_known = capture_walk(tally->view, tally->request, copy, &record, may_survey);
    struct sight sight = {copy->thread, is_known ? trace_number(&tally->traces, &record.trace) : 0};
    tally->walked = record.trace;
    if (!is_known)
        return false;
    // A perf sample is as large as it can be.
    bool can_improve = record.needs_look && copy->thread.read_by != READ_BY_PERF;
    if (can_improve) {
        account->look = record.look;
        vec_push(&tally->changed_looks, record.look);
    }
    uint64_t place = place_of(tally->view->target->arch, copy);
    if (sample.kind == SAMPLE_PARKED) {
        account->parked = sight;
        account->parked_place = place;
        account->is_parked_whole = !can_improve;
    }
    bool is_hopeless = place == PLACE_RUNNING &&
                       (copy->failure == END_TRACED || tally->request->stop == STOP_NEVER);
    if (can_improve || (sample.kind == SAMPLE_MISSED && !is_hopeless)) {
        owe(tally, account, (struct debt){place, sample.count, sight});
        return true;
    }
    if (sample.kind == SAMPLE_RUNNING) {
        account->running = sight;
        account->has_run = true;
    }
    count_sight(tally, &sight, sample.count);
    pay(tally, account, place, &sight);
    return true;
}

bool tally_add(struct tally *tally, struct sample sample, const struct thread_copy *copy,
               bool may_survey) {
    struct account *account = account_of(tally, sample.tid);
    if (copy)
        return add_copy(tally, account, sample, copy, may_survey);
    if (sample.kind == SAMPLE_GONE)
        close_account(tally, account);
    else if (account->is_parked_whole)
        count_sight(tally, &account->parked, sample.count);
    else if (account->parked_place)
        owe(tally, account, (struct debt){account->parked_place, sample.count, account->parked});
    return true;
}

static void drop_closed_accounts(struct tally *tally) {
    size_t kept = 0;
    map_free(&tally->account_index);
    vec_each (account, &tally->accounts)
        if (account->look.tid) {
            map_put(&tally->account_index, (uint64_t)account->look.tid, kept + 1);
            tally->accounts.items[kept++] = *account;
        }
    tally->accounts.count = kept;
    tally->has_closed_accounts = false;
}

struct process *tally_take(struct tally *tally, int64_t deadline) {
    struct process *process = assemble_samples(tally->view, tally->counts.items,
                                               tally->counts.count, tally->request, deadline);
    tally->counts.count = 0;
    intern_free(&tally->keys);
    if (tally->has_closed_accounts)
        drop_closed_accounts(tally);
    return process;
}

void tally_free(struct tally *tally) {
    vec_each (account, &tally->accounts)
        vec_free(&account->debts);
    vec_free(&tally->accounts);
    map_free(&tally->account_index);
    vec_free(&tally->changed_looks);
    vec_free(&tally->counts);
    vec_free(&tally->walked.frames);
    intern_free(&tally->keys);
    trace_table_free(&tally->traces);
}
