#include "daemon/socket/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "base/io.h"
#include "daemon/common/log.h"
#include "daemon/socket/access.h"
#include "debugger/front/session.h"
#include "proto/request.h"
#include "proto/response.h"

// A client's further requests wait in its socket while it has this many open, or this much unread.
enum { OPEN_REQUESTS_MAX = 64 };
#define UNREAD_MAX (4 * MIB)

struct open_request {
    LIST_ENTRY(open_request) link;
    struct client *client;
    uint64_t id;
    struct order *order; // NULL for a debugger's request
};

struct client {
    LIST_ENTRY(client) link;
    struct server *server;
    struct bufferevent *stream;
    LIST_HEAD(, open_request) requests;
    size_t request_count;
    bool has_finished_sending;
    struct peer peer;
    struct account *account;
    struct session *session; // from its first debugger's request on
};

static void close_request(struct open_request *request) {
    LIST_REMOVE(request, link);
    request->client->request_count--;
    request->client->account->requests--;
    free(request);
}

static void abandon(struct open_request *request) {
    if (request->order)
        order_cancel(request->order);
    else
        session_cancel(request->client->session);
    close_request(request);
}

static void drop(struct client *client) {
    for (struct open_request *request = LIST_FIRST(&client->requests), *next; request;
         request = next) {
        next = LIST_NEXT(request, link);
        abandon(request);
    }
    session_free(client->session);
    LIST_REMOVE(client, link);
    account_discharge(client->account, bufferevent_get_input(client->stream));
    account_discharge(client->account, bufferevent_get_output(client->stream));
    account_disconnect(&client->server->accounts, client->account);
    peer_free(&client->peer);
    bufferevent_free(client->stream);
    free(client);
}

// Sends the last response of a request. `error` may be NULL.
static void conclude(struct client *client, uint64_t id, const struct error *error) {
    struct buffer out = {0};
    response_encode_last(id, error, &out);
    bufferevent_write(client->stream, out.items, out.count);
    vec_free(&out);
}

static size_t bytes_held(const struct client *client) {
    return evbuffer_get_length(bufferevent_get_input(client->stream)) +
           evbuffer_get_length(bufferevent_get_output(client->stream));
}

// Ends the connection of this user's that holds the most. That happens later, from the event loop.
static void shed_load(struct client *client) {
    struct client *worst = client;
    for (struct client *other = LIST_FIRST(&client->server->clients); other;
         other = LIST_NEXT(other, link))
        if (other->account == client->account && bytes_held(other) > bytes_held(worst))
            worst = other;
    log_refusal("dropped a connection of uid %u (pid %d), which left %zu bytes waiting",
                worst->peer.uid, worst->peer.pid, bytes_held(worst));
    bufferevent_trigger_event(worst->stream, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
}

static void on_responses(void *context, struct bytes responses, bool is_last) {
    struct open_request *request = context;
    // Before this answer counts, so that one of any size can be had.
    if (!is_last && account_is_overdrawn(request->client->account))
        shed_load(request->client);
    bufferevent_write(request->client->stream, responses.data, responses.size);
    if (is_last)
        close_request(request);
}

static struct open_request *find_request(const struct client *client, uint64_t id) {
    struct open_request *request = LIST_FIRST(&client->requests);
    while (request && request->id != id)
        request = LIST_NEXT(request, link);
    return request;
}

static void cancel(struct client *client, uint64_t id, bool wants_finish) {
    struct open_request *request = find_request(client, id);
    if (!request || (wants_finish && request->order && order_finish(request->order)))
        return;
    abandon(request);
    conclude(client, id, &(struct error){ERROR_CANCELLED, "the request was cancelled"});
}

static void resume(void *client) {
    bufferevent_trigger(((struct client *)client)->stream, EV_READ,
                        BEV_TRIG_IGNORE_WATERMARKS | BEV_TRIG_DEFER_CALLBACKS);
}

// A debugger waits for each answer, so what the socket takes at once skips a turn of the event
// loop.
static void on_debugger_responses(void *context, struct bytes responses, bool is_last) {
    struct client *client = ((struct open_request *)context)->client;
    ssize_t sent = evbuffer_get_length(bufferevent_get_output(client->stream))
                       ? 0
                       : send(bufferevent_getfd(client->stream), responses.data, responses.size,
                              MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < (ssize_t)responses.size)
        return on_responses(context, bytes_from(responses, (size_t)MAX(sent, 0)), is_last);
    close_request(context);
    resume(client);
}

static void submit(struct client *client, const struct decoded_request *asked, struct bytes body) {
    const struct request *snapshot = &asked->snapshot;
    if (find_request(client, snapshot->id))
        return conclude(
            client, 0,
            &(struct error){ERROR_BAD_REQUEST, "a request's id is that of one still unanswered"});
    struct error error;
    if (!account_may_request(client->account, &error))
        return conclude(client, snapshot->id, &error);
    struct caller caller = peer_as_caller(&client->peer);
    struct open_request *request = NEW(struct open_request);
    *request = (struct open_request){.client = client, .id = snapshot->id};
    LIST_INSERT_HEAD(&client->requests, request, link);
    client->request_count++;
    client->account->requests++;
    struct server *server = client->server;
    if (asked->debugger && !client->session)
        client->session = session_new(&(struct session_setup){
            server->events, dispatcher_crew(server->dispatcher), caller, client->peer.is_owner,
            &client->account->desks, resume, client});
    if (asked->debugger)
        session_submit(client->session, asked, body, on_debugger_responses, request);
    else
        request->order =
            dispatcher_submit(server->dispatcher, &caller, snapshot, on_responses, request);
}

// False if it must wait its turn.
static bool take_request(struct client *client, struct bytes body) {
    struct arena arena = {0};
    struct decoded_request request;
    struct error error;
    bool is_taken = true;
    if (!request_decode(body, &arena, &request, &error)) {
        conclude(client, request.snapshot.id, &error);
    } else if (request.is_cancel) {
        cancel(client, request.cancelled_id, request.wants_finish);
        conclude(client, request.snapshot.id, NULL);
    } else if (request.debugger && client->session && session_is_busy(client->session)) {
        is_taken = false;
    } else {
        submit(client, &request, body);
    }
    arena_free(&arena);
    return is_taken;
}

// Nothing after such a message can be trusted to start a new one.
static void stop_reading(struct client *client, const struct error *error) {
    struct evbuffer *input = bufferevent_get_input(client->stream);
    conclude(client, 0, error);
    evbuffer_drain(input, evbuffer_get_length(input));
    bufferevent_disable(client->stream, EV_READ);
    client->has_finished_sending = true;
}

// False if no whole request is waiting.
static bool take_next(struct client *client) {
    struct evbuffer *input = bufferevent_get_input(client->stream);
    size_t available = evbuffer_get_length(input);
    size_t size =
        available >= FRAME_HEAD_SIZE ? frame_size(evbuffer_pullup(input, FRAME_HEAD_SIZE)) : 0;
    if (size > REQUEST_SIZE_MAX) {
        struct error error;
        error_set(&error, ERROR_LIMIT, "the request is too large: %zu bytes, and the most is %zu",
                  size, REQUEST_SIZE_MAX);
        stop_reading(client, &error);
        return false;
    }
    if (available < FRAME_HEAD_SIZE + size) {
        if (available && client->has_finished_sending)
            stop_reading(
                client,
                &(struct error){ERROR_BAD_REQUEST,
                                "malformed request: the connection ended in the middle of it"});
        return false;
    }
    const uint8_t *message = evbuffer_pullup(input, (ssize_t)(FRAME_HEAD_SIZE + size));
    if (!take_request(client, (struct bytes){message + FRAME_HEAD_SIZE, size}))
        return false;
    evbuffer_drain(input, FRAME_HEAD_SIZE + size);
    return true;
}

// Runs when there is more to read, and when all has been written.
static void on_progress(struct bufferevent *stream, void *context) {
    struct client *client = context;
    struct evbuffer *output = bufferevent_get_output(stream);
    while (client->request_count < OPEN_REQUESTS_MAX && evbuffer_get_length(output) < UNREAD_MAX &&
           take_next(client))
        continue;
    if (evbuffer_get_length(bufferevent_get_input(stream)) && account_is_overdrawn(client->account))
        shed_load(client);
    // What cannot be taken yet stays in the socket, which slows the sender.
    if (evbuffer_get_length(bufferevent_get_input(stream)) >= FRAME_HEAD_SIZE + REQUEST_SIZE_MAX)
        bufferevent_disable(stream, EV_READ);
    else if (!client->has_finished_sending)
        bufferevent_enable(stream, EV_READ);
    if (client->has_finished_sending && !client->request_count && !evbuffer_get_length(output) &&
        !evbuffer_get_length(bufferevent_get_input(stream)))
        drop(client);
}

static void on_trouble(struct bufferevent *stream, short what, void *context) {
    struct client *client = context;
    if (what != (BEV_EVENT_EOF | BEV_EVENT_READING))
        return drop(client);
    client->has_finished_sending = true; // it may still be listening
    on_progress(stream, client);
}

// A new socket has room for so short a message.
static void refuse(int socket, const struct error *error) {
    struct buffer out = {0};
    response_encode_last(0, error, &out);
    socket_send(socket, &(struct iovec){out.items, out.count}, 1, NULL, 0);
    vec_free(&out);
    close_fd(&socket);
}

void server_admit(struct server *server, int socket) {
    struct error error;
    struct peer peer;
    struct account *account = peer_admit(&peer, socket, &server->config, &error)
                                  ? account_connect(&server->accounts, peer.uid, &error)
                                  : NULL;
    if (!account) {
        log_refusal("refused uid %u (pid %d): %s", peer.uid, peer.pid, error.message);
        peer_free(&peer);
        return refuse(socket, &error);
    }
    struct client *client = NEW(struct client);
    *client = (struct client){.server = server, .peer = peer, .account = account};
    client->stream = bufferevent_socket_new(server->events, socket, BEV_OPT_CLOSE_ON_FREE);
    if (!client->stream)
        out_of_memory();
    LIST_INSERT_HEAD(&server->clients, client, link);
    account_charge(account, bufferevent_get_input(client->stream));
    account_charge(account, bufferevent_get_output(client->stream));
    bufferevent_set_max_single_write(client->stream, MIB);
    bufferevent_setcb(client->stream, on_progress, on_progress, on_trouble, client);
    bufferevent_enable(client->stream, EV_READ);
}

void server_drop_clients(struct server *server) {
    for (struct client *client = LIST_FIRST(&server->clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        drop(client);
    }
}
