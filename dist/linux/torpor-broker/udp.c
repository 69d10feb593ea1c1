/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "udp.h"

#define HEADER_SIZE    4
#define VERSION        1
#define PAYLOAD_MARKER 0xff
#define DATAGRAM_MAX   65535
#define LOCALS_MAX     256
#define IPV4_AT        12

/* An address of this host that was asked. Answers and notifications must come from it. */
typedef struct {
    torpor_endpoint_t endpoint;
    unsigned holders;
    bool group; /* multicast or broadcast, which cannot be a source */
} local_t;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} control_t;

static int _socket = -1;
static coap_address_t _bound;
static local_t _locals[LOCALS_MAX];
static uint8_t _incoming[DATAGRAM_MAX];

static bool _ipv6(void)
{
    return _bound.addr.sa.sa_family == AF_INET6;
}

int udp_open(const coap_address_t *address)
{
    const int on = 1;
    const int off = 0;

    _bound = *address;
    _socket = socket(address->addr.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ready =
        _socket >= 0 &&
        (_ipv6() ? setsockopt(_socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) == 0 &&
                       setsockopt(_socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof(on)) == 0 :
                   setsockopt(_socket, IPPROTO_IP, IP_PKTINFO, &on, sizeof(on)) == 0);
    return ready && bind(_socket, &address->addr.sa, address->size) == 0 ? _socket : -1;
}

bool udp_owns(const void *link)
{
    return !link || (uintptr_t)link - (uintptr_t)_locals < sizeof(_locals);
}

torpor_endpoint_t udp_local(const void *link)
{
    return link ? ((const local_t *)link)->endpoint : torpor_linux_coap_endpoint(&_bound);
}

void udp_hold(void *link, bool held)
{
    if (link) {
        ((local_t *)link)->holders += held ? 1U : -1U;
    }
}

/* NULL, with which the kernel chooses, if every entry is held. */
static local_t *_entry(local_t asked)
{
    local_t *spare = NULL;

    for (local_t *local = _locals; local < _locals + LOCALS_MAX; local++) {
        if (memcmp(&local->endpoint, &asked.endpoint, sizeof(asked.endpoint)) == 0) {
            return local;
        }
        if (local->holders == 0 && (!spare || (spare->endpoint.port && !local->endpoint.port))) {
            spare = local;
        }
    }
    if (spare) {
        *spare = asked;
    }
    return spare;
}

static local_t *_link_for(const struct cmsghdr *control)
{
    local_t asked = { .endpoint = torpor_linux_coap_endpoint(&_bound) };
    uint8_t *address = asked.endpoint.address;

    if (control && _ipv6()) {
        struct in6_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof(info));
        memcpy(address, &info.ipi6_addr, sizeof(info.ipi6_addr));
        asked.group = IN6_IS_ADDR_MULTICAST(&info.ipi6_addr) ||
                      (IN6_IS_ADDR_V4MAPPED(&info.ipi6_addr) &&
                       torpor_be_get(address + IPV4_AT, 4) >= INADDR_UNSPEC_GROUP);
    }
    else if (control) {
        struct in_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof(info));
        memcpy(address + IPV4_AT, &info.ipi_addr, sizeof(info.ipi_addr));
        asked.group = info.ipi_addr.s_addr != info.ipi_spec_dst.s_addr;
    }
    return _entry(asked);
}

void *udp_link_at(const uint8_t *address)
{
    local_t asked = { .endpoint = torpor_linux_coap_endpoint(&_bound) };

    memcpy(asked.endpoint.address, address, sizeof(asked.endpoint.address));
    return _entry(asked);
}

static size_t _encode(uint8_t *out, const torpor_coap_t *message)
{
    size_t len = HEADER_SIZE + message->token_len;
    uint16_t previous = 0;

    out[0] = (uint8_t)(VERSION << 6 | torpor_coap_type(message) << 4 | message->token_len);
    out[1] = message->code;
    torpor_be_put(out + 2, 2, message->id);
    memcpy(out + HEADER_SIZE, message->token, message->token_len);
    for (unsigned i = 0; i < message->option_count; previous = message->options[i++].number) {
        torpor_bytes_t value = torpor_coap_value(&message->options[i]);
        len += coap_opt_encode(out + len, DATAGRAM_MAX - len, message->options[i].number - previous,
                               value.data, value.len);
    }
    if (message->payload.len > 0) {
        out[len++] = PAYLOAD_MARKER;
        memcpy(out + len, message->payload.data, message->payload.len);
    }
    return len + message->payload.len;
}

static void _set_source(struct msghdr *header, const uint8_t *address)
{
    struct cmsghdr *control = header->msg_control;
    struct in6_pktinfo ipv6 = { 0 };
    struct in_pktinfo ipv4 = { 0 };
    size_t size = _ipv6() ? sizeof(ipv6) : sizeof(ipv4);

    memcpy(&ipv6.ipi6_addr, address, sizeof(ipv6.ipi6_addr));
    memcpy(&ipv4.ipi_spec_dst, address + IPV4_AT, sizeof(ipv4.ipi_spec_dst));
    control->cmsg_level = _ipv6() ? IPPROTO_IPV6 : IPPROTO_IP;
    control->cmsg_type = _ipv6() ? IPV6_PKTINFO : IP_PKTINFO;
    control->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(control), _ipv6() ? (void *)&ipv6 : &ipv4, size);
    header->msg_controllen = CMSG_SPACE(size);
}

bool udp_send(const torpor_endpoint_t *to, const void *link, const torpor_coap_t *message)
{
    static uint8_t outgoing[DATAGRAM_MAX];
    const local_t *local = link;
    coap_address_t remote = _bound;
    control_t control = { .bytes = { 0 } };
    struct iovec bytes = { outgoing, _encode(outgoing, message) };
    struct msghdr header = { .msg_name = &remote.addr,
                             .msg_namelen = remote.size,
                             .msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control };

    /* RFC 7252, 8.1 and 8.2: a request to a group gets no reset and no error. */
    if (local && local->group && (message->reply || message->code >= TORPOR_COAP_BAD_REQUEST)) {
        return true;
    }
    coap_address_set_port(&remote, to->port);
    if (_ipv6()) {
        memcpy(&remote.addr.sin6.sin6_addr, to->address, sizeof(to->address));
        remote.addr.sin6.sin6_scope_id = to->zone;
    }
    else {
        memcpy(&remote.addr.sin.sin_addr, to->address + IPV4_AT, sizeof(struct in_addr));
    }
    if (local && !local->group) {
        _set_source(&header, local->endpoint.address);
        if (sendmsg(_socket, &header, 0) >= 0) {
            return true;
        }
    }
    /* The address may have gone since, or be one that cannot send. */
    header.msg_controllen = 0;
    return sendmsg(_socket, &header, 0) >= 0;
}

void udp_receive(void (*take)(const torpor_broker_peer_t *peer, const torpor_coap_t *message))
{
    coap_address_t remote = _bound;
    control_t control;
    struct iovec bytes = { _incoming, sizeof(_incoming) };
    struct msghdr header = { .msg_name = &remote.addr,
                             .msg_namelen = remote.size,
                             .msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control) };
    ssize_t len = recvmsg(_socket, &header, 0);
    torpor_coap_t message;

    if (len < 0) {
        return;
    }
    torpor_broker_peer_t peer = { .endpoint = torpor_linux_coap_endpoint(&remote),
                                  .link = _link_for(CMSG_FIRSTHDR(&header)) };
    coap_pdu_t *pdu = coap_pdu_init(COAP_MESSAGE_CON, COAP_EMPTY_CODE, 0, (size_t)len);
    int result =
        pdu ? torpor_linux_coap_parse(&message, pdu, (torpor_bytes_t){ _incoming, (size_t)len }) :
              -ENOMEM;

    if (result == 0) {
        take(&peer, &message);
    }
    else if (result == -EPROTO) {
        udp_send(&peer.endpoint, peer.link, &message);
    }
    coap_delete_pdu(pdu);
}

void udp_close(void)
{
    close(_socket);
}
