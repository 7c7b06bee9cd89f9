#include "target/live/inquiries/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

static const struct {
    const char *protocol, *file;
} tables[] = {
    {"TCP", "tcp"}, {"TCPv6", "tcp6"}, {"UDP", "udp"}, {"UDPv6", "udp6"}, {"UNIX", "unix"}};
enum { TABLE_TCP, TABLE_TCP6, TABLE_UNIX = 4, TABLE_COUNT };

void socket_questions_add(struct socket_questions *questions, const struct inquiry *inquiry,
                          struct finding *finding) {
    vec_push(&questions->all,
             {inquiry, finding, strtoull(finding->path + strlen("socket:["), NULL, 10)});
}

static size_t table_of(const struct live_process *process, const struct inquiry *inquiry) {
    char path[64], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d/%d/fd/%d", process->tasks, inquiry->tid,
             inquiry->number);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    protocol[strcspn(protocol, "-")] = 0; // UNIX-STREAM
    size_t table = 0;
    while (table < TABLE_COUNT && strcmp(protocol, tables[table].protocol) != 0)
        table++;
    return table;
}

// NULL without a port.
static const char *address_text(const struct in6_addr *address, bool is_v6, unsigned port,
                                struct arena *arena) {
    bool is_mapped = is_v6 && IN6_IS_ADDR_V4MAPPED(address), is_long = is_v6 && !is_mapped;
    char host[INET6_ADDRSTRLEN];
    inet_ntop(is_long ? AF_INET6 : AF_INET, &address->s6_addr32[is_mapped ? 3 : 0], host,
              sizeof host);
    return port ? arena_format(arena, is_long ? "[%s]:%u" : "%s:%u", host, port) : NULL;
}

// "0100007F:1538": the address in words of the host's order, and the port.
static const char *internet_address(const char *text, struct arena *arena) {
    struct in6_addr address = {0};
    size_t digits = strcspn(text, ":");
    unsigned long port = text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0;
    for (size_t i = 0; i < MIN(digits / 8, 4); i++) {
        char word[9] = "";
        memcpy(word, text + 8 * i, 8);
        address.s6_addr32[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    return address_text(&address, digits > 8, (unsigned)port, arena);
}

// Whether the line told of one of the wanted sockets.
static bool read_line(const char *line, size_t table, const struct map *wanted,
                      struct arena *arena) {
    char own[112] = "", peer[48] = "", inode[24] = "";
    if (table == TABLE_UNIX)
        sscanf(line, "%*s %*s %*s %*s %*s %*s %23s %111[^\n]", inode, own);
    else
        sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", own, peer, inode);
    struct finding *finding = map_get_pointer(wanted, strtoull(inode, NULL, 10));
    if (finding && table != TABLE_UNIX) {
        finding->path = internet_address(own, arena) ?: finding->path;
        finding->peer = internet_address(peer, arena);
    } else if (finding && *own) {
        finding->path = arena_text(arena, own);
    }
    return finding;
}

// The kernel walks all its sockets to write a table, so reading stops as early as it can.
static void read_table(const struct live_process *process, pid_t tid, size_t table,
                       const struct map *wanted, struct arena *arena) {
    char path[48], line[512], buffer[256];
    snprintf(path, sizeof path, "%d/net/%s", tid, tables[table].file);
    int fd = openat(process->tasks, path, O_RDONLY | O_CLOEXEC);
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file)
        return close_fd(&fd);
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    for (size_t left = wanted->count; left && fgets(line, sizeof line, file);)
        left -= read_line(line, table, wanted, arena);
    fclose(file);
}

static bool take_connection(const struct inet_diag_msg *connection, const struct map *wanted,
                            struct arena *arena) {
    struct finding *finding = map_get_pointer(wanted, connection->idiag_inode);
    if (!finding)
        return false;
    const struct inet_diag_sockid *id = &connection->id;
    bool is_v6 = connection->idiag_family == AF_INET6;
    finding->path = address_text((const void *)id->idiag_src, is_v6, ntohs(id->idiag_sport), arena)
                        ?: finding->path;
    finding->peer = address_text((const void *)id->idiag_dst, is_v6, ntohs(id->idiag_dport), arena);
    return true;
}

// The kernel finds no TCP socket by its inode, but it lists them ten times faster this way than in
// /proc, if only those of our own network namespace. False unless all were among them.
static bool list_connections(uint8_t family, const struct map *wanted, struct arena *arena) {
    enum { STATES = (2 << TCP_CLOSING) - 1 - (1 << TCP_SYN_RECV) - (1 << TCP_TIME_WAIT) };
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } ask = {{sizeof ask, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
             {family, IPPROTO_TCP, .idiag_states = STATES}};
    int diag = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    size_t left = wanted->count;
    for (bool has_more = send(diag, &ask, sizeof ask, 0) > 0; has_more && left;) {
        uint32_t answer[8 * KIB];
        ssize_t size = recv(diag, answer, sizeof answer, MSG_DONTWAIT);
        has_more = size > 0;
        for (struct nlmsghdr *head = (void *)answer; has_more && left && NLMSG_OK(head, size);
             head = NLMSG_NEXT(head, size)) {
            has_more = head->nlmsg_type == SOCK_DIAG_BY_FAMILY;
            left -= has_more && take_connection(NLMSG_DATA(head), wanted, arena);
        }
    }
    close_fd(&diag);
    return !left;
}

// One attribute of a Unix socket in our own network namespace; empty if it has none.
static struct bytes unix_attribute(int diag, uint64_t inode, uint32_t show, uint16_t type,
                                   uint32_t answer[128]) {
    struct {
        struct nlmsghdr head;
        struct unix_diag_req body;
    } ask = {
        {sizeof ask, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        {AF_UNIX, .udiag_ino = (uint32_t)inode, .udiag_show = show, .udiag_cookie = {~0U, ~0U}}};
    const struct nlmsghdr *head = (const void *)answer;
    ssize_t left = send(diag, &ask, sizeof ask, 0) > 0 ? recv(diag, answer, 512, MSG_DONTWAIT) : 0;
    left -= (ssize_t)NLMSG_SPACE(sizeof(struct unix_diag_msg));
    if (left <= 0 || head->nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return (struct bytes){0};
    for (struct rtattr *at = (void *)((char *)answer + NLMSG_SPACE(sizeof(struct unix_diag_msg)));
         RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == type)
            return (struct bytes){RTA_DATA(at), RTA_PAYLOAD(at)};
    return (struct bytes){0};
}

static const char *unix_peer(uint64_t inode, struct arena *arena) {
    uint32_t answer[128];
    int diag = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct cursor peer =
        cursor_at(unix_attribute(diag, inode, UDIAG_SHOW_PEER, UNIX_DIAG_PEER, answer), 0);
    struct bytes name =
        unix_attribute(diag, cursor_u32(&peer), UDIAG_SHOW_NAME, UNIX_DIAG_NAME, answer);
    close_fd(&diag);
    char *text = name.size ? arena_copy(arena, name.data, name.size) : NULL;
    if (text && !*text)
        *text = '@'; // an abstract name
    return text;
}

void socket_questions_answer(struct socket_questions *questions, const struct live_process *process,
                             struct arena *arena) {
    struct map wanted[TABLE_COUNT + 1] = {0}, first = {0};
    vec_each (question, &questions->all) {
        if (map_get(&first, question->inode))
            continue;
        size_t table = table_of(process, question->inquiry);
        map_put_pointer(&first, question->inode, question->finding);
        if (table != TABLE_UNIX || !(question->finding->peer = unix_peer(question->inode, arena)))
            map_put_pointer(&wanted[table], question->inode, question->finding);
    }
    for (size_t table = 0; table <= TABLE_COUNT; table++) {
        bool is_done =
            table == TABLE_COUNT || !wanted[table].count ||
            (table <= TABLE_TCP6 &&
             list_connections(table == TABLE_TCP ? AF_INET : AF_INET6, &wanted[table], arena));
        if (!is_done)
            read_table(process, questions->all.items->inquiry->tid, table, &wanted[table], arena);
        map_free(&wanted[table]);
    }
    vec_each (question, &questions->all)
        *question->finding = *(struct finding *)map_get_pointer(&first, question->inode);
    map_free(&first);
    vec_free(&questions->all);
}
