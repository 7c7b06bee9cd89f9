#include "daemon/socket/account.h"

#include "base/alloc.h"

enum { USER_REQUESTS_MAX = 4096 };
#define USER_BUFFERED_MAX (256 * MIB)

struct account *account_connect(struct accounts *accounts, uid_t uid, struct error *error) {
    struct account *account = LIST_FIRST(&accounts->all);
    while (account && account->uid != uid)
        account = LIST_NEXT(account, link);
    // Each user leaves as many for the others as it takes.
    size_t left = accounts->connection_limit - accounts->connections;
    size_t held = account ? account->connections : 0;
    if (held >= left) {
        error_set(error, ERROR_LIMIT,
                  "too many connections: you have %zu, and %zu are left for others", held, left);
        return NULL;
    }
    if (!account) {
        account = NEW(struct account);
        account->uid = uid;
        LIST_INSERT_HEAD(&accounts->all, account, link);
    }
    account->connections++;
    accounts->connections++;
    return account;
}

void account_disconnect(struct accounts *accounts, struct account *account) {
    accounts->connections--;
    if (--account->connections)
        return;
    LIST_REMOVE(account, link);
    free(account);
}

static void on_change(struct evbuffer *buffer, const struct evbuffer_cb_info *change,
                      void *account) {
    (void)buffer;
    ((struct account *)account)->buffered += change->n_added - change->n_deleted;
}

void account_charge(struct account *account, struct evbuffer *buffer) {
    evbuffer_add_cb(buffer, on_change, account);
}

void account_discharge(struct account *account, struct evbuffer *buffer) {
    evbuffer_remove_cb(buffer, on_change, account);
    account->buffered -= evbuffer_get_length(buffer);
}

bool account_may_request(const struct account *account, struct error *error) {
    return account->requests < USER_REQUESTS_MAX ||
           fail_as(error, ERROR_LIMIT, "too many unanswered requests: the most for one user is %d",
                   USER_REQUESTS_MAX);
}

bool account_is_overdrawn(const struct account *account) {
    return account->buffered > USER_BUFFERED_MAX;
}
