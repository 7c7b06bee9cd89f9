// What one user's connections hold of the daemon, so that no user can take it all.
#pragma once

#include <event2/buffer.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/util.h"

struct account {
    LIST_ENTRY(account) link;
    uid_t uid;
    size_t connections, requests;
    size_t desks;    // of its debugger sessions
    size_t buffered; // bytes of requests not yet taken and of answers not yet read
};

struct accounts {
    LIST_HEAD(, account) all;
    size_t connections, connection_limit;
};

// NULL past a limit.
struct account *account_connect(struct accounts *accounts, uid_t uid, struct error *error);
void account_disconnect(struct accounts *accounts, struct account *account);

// Between these two calls, what the buffer holds counts against the account.
void account_charge(struct account *account, struct evbuffer *buffer);
void account_discharge(struct account *account, struct evbuffer *buffer);

bool account_may_request(const struct account *account, struct error *error);
bool account_is_overdrawn(const struct account *account);
