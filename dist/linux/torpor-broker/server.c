/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "credentials.h"
#include "directory.h"
#include "role.h"
#include "server.h"
#include "torpor/linux/system.h"
#include "udp.h"

/* libcoap walks all its sessions for each datagram. Observers' sessions are held and do not count. */
#define IDLE_SESSIONS_MAX 64
/* Above every valid request, so that a larger one is answered with 4.13 rather than dropped. */
#define RECEIVE_MTU 1500

/* libcoap would gather 8 MiB for each TCP connection. Past this size it hangs up. */
#define STREAM_MESSAGE_MAX 4096
/* File descriptors that connections may not take from the database and the allow list */
#define DESCRIPTORS_SPARE 32

#define MESSAGES_PER_PING 256
#define UNANSWERED_MAX    32768

/* How often to look at a libcoap that was built without epoll, and so has no descriptor to wait on */
#define LOOK_MS 10

#define LIBCOAP_4_3_1 4003001U

/* An observation that libcoap has found dead. It is ended outside libcoap's callbacks. */
typedef struct failure {
    struct failure *next;
    torpor_endpoint_t endpoint;
    coap_session_t *session; /* referenced, and to be disconnected; or NULL */
    bool whole_peer;
    uint8_t token[TORPOR_COAP_TOKEN_MAX];
    size_t token_len;
} failure_t;

static coap_context_t *_context;
static torpor_broker_t *_broker;
static failure_t *_failures;
static bool _disconnecting;
static int _udp;
static bool _has_sessions; /* libcoap listens too */

torpor_now_t server_now(void)
{
    return (torpor_now_t){ .ms = torpor_linux_now_ms(), .time = (uint64_t)time(NULL) };
}

coap_address_t server_resolve(const char *host, uint16_t port)
{
    coap_address_t address;
    int error = torpor_linux_coap_resolve(&address, host, port);

    if (error != 0) {
        errx(TORPOR_EXIT_USAGE, "cannot find '%s': %s", host, gai_strerror(error));
    }
    return address;
}

bool server_is_loopback(const char *host)
{
    coap_address_t address = server_resolve(host, 0);
    torpor_endpoint_t endpoint = torpor_linux_coap_endpoint(&address);

    return torpor_endpoint_is_loopback(&endpoint);
}

bool server_is_secure(const void *link)
{
    return !udp_owns(link) && (coap_session_get_proto(link) == COAP_PROTO_DTLS ||
                               coap_session_get_proto(link) == COAP_PROTO_TLS);
}

/* Ends the peer's observation with this token, or with NULL all of them. */
static failure_t *_note_failure_at(torpor_endpoint_t endpoint, const coap_bin_const_t *token)
{
    failure_t *failure = _disconnecting ? NULL : calloc(1, sizeof(*failure));

    if (failure) {
        failure->endpoint = endpoint;
        failure->whole_peer = !token || token->length > sizeof(failure->token);
        if (!failure->whole_peer && token->length > 0) {
            failure->token_len = token->length;
            memcpy(failure->token, token->s, token->length);
        }
        failure->next = _failures;
        _failures = failure;
    }
    return failure;
}

static failure_t *_note_failure(coap_session_t *session, const coap_bin_const_t *token)
{
    bool noted = _failures && _failures->session == session;
    return noted ? NULL :
                   _note_failure_at(
                       torpor_linux_coap_endpoint(coap_session_get_addr_remote(session)), token);
}

static void _hang_up(coap_session_t *session)
{
    failure_t *failure = _note_failure(session, NULL);

    if (failure) {
        failure->session = coap_session_reference(session);
    }
}

/*
 * libcoap queues without limit for a TCP peer that has stopped reading. So the session's app data
 * counts the messages since the peer last answered a ping. Call this once for each.
 */
static bool _keeps_up(coap_session_t *session)
{
    if (!COAP_PROTO_RELIABLE(coap_session_get_proto(session))) {
        return true;
    }
    uintptr_t unanswered = (uintptr_t)coap_session_get_app_data(session) + 1;
    coap_session_set_app_data(session, (void *)unanswered);
    if (unanswered > UNANSWERED_MAX) {
        _hang_up(session);
        return false;
    }
    if (unanswered % MESSAGES_PER_PING == 0) {
        coap_session_send_ping(session);
    }
    return true;
}

static void _on_ping(coap_session_t *session, const coap_pdu_t *received, const coap_mid_t id)
{
    (void)received;
    (void)id;
    _keeps_up(session);
}

static void _on_pong(coap_session_t *session, const coap_pdu_t *received, const coap_mid_t id)
{
    (void)received;
    (void)id;
    if (COAP_PROTO_RELIABLE(coap_session_get_proto(session))) {
        coap_session_set_app_data(session, NULL);
    }
}

static void _on_request(coap_resource_t *resource, coap_session_t *session, const coap_pdu_t *in,
                        const coap_string_t *query, coap_pdu_t *out)
{
    torpor_broker_peer_t peer = {
        .endpoint = torpor_linux_coap_endpoint(coap_session_get_addr_remote(session)),
        .principal = credentials_principal(session),
        .link = session,
        .proven = true,
    };
    torpor_coap_t request;
    torpor_coap_t response;
    (void)resource;
    (void)query;

    bool readable = torpor_linux_coap_read(&request, in);
    request.numbered = !COAP_PROTO_RELIABLE(coap_session_get_proto(session));
    if (!readable) {
        coap_pdu_set_code(out, COAP_RESPONSE_CODE_BAD_OPTION);
    }
    /* For a response without a code, libcoap sends an empty ACK or nothing. */
    else if (!role_handle(_broker, &peer, &request, &response, server_now())) {
        return;
    }
    else if (!torpor_linux_coap_write(out, &response)) {
        coap_pdu_set_code(out, COAP_RESPONSE_CODE_INTERNAL_ERROR);
    }
    _keeps_up(session);
}

static void _on_datagram(const torpor_broker_peer_t *sender, const torpor_coap_t *message)
{
    torpor_broker_peer_t peer = *sender;

    peer.proven = torpor_endpoint_is_loopback(&peer.endpoint);
    if (!torpor_coap_is_request(message)) {
        directory_response(&peer.endpoint, message);
    }
    role_receive(_broker, &peer, message, server_now());
}

static coap_response_t _on_response(coap_session_t *session, const coap_pdu_t *sent,
                                    const coap_pdu_t *received, const coap_mid_t id)
{
    torpor_endpoint_t from = torpor_linux_coap_endpoint(coap_session_get_addr_remote(session));
    torpor_coap_t response;
    (void)sent;
    (void)id;

    if (torpor_linux_coap_read(&response, received)) {
        directory_response(&from, &response);
    }
    return COAP_RESPONSE_OK;
}

void server_hold(void *context, void *link, bool held)
{
    (void)context;
    if (udp_owns(link)) {
        udp_hold(link, held);
    }
    else if (held) {
        coap_session_reference(link);
    }
    else {
        coap_session_release(link);
    }
}

void server_notify(void *context, const torpor_endpoint_t *to, void *link,
                   const torpor_coap_t *message)
{
    bool sent;
    (void)context;

    errno = 0;
    if (udp_owns(link)) {
        sent = udp_send(to, link, message);
    }
    /* On a closed DTLS session, libcoap would start a handshake as the client. */
    else if (coap_session_get_state(link) != COAP_SESSION_STATE_ESTABLISHED) {
        _hang_up(link);
        return;
    }
    else {
        sent = !_keeps_up(link) || torpor_linux_coap_send(link, message) != COAP_INVALID_MID;
    }
    /* Without a route, an observer need not be waited for. */
    if (!sent && message->confirmable && message->code != TORPOR_COAP_EMPTY && errno != EAGAIN &&
        errno != ENOBUFS) {
        _note_failure_at(*to, &(coap_bin_const_t){ message->token_len, message->token });
    }
}

static void _on_undelivered(coap_session_t *session, const coap_pdu_t *sent,
                            const coap_nack_reason_t reason, const coap_mid_t id)
{
    (void)id;
    if (sent && reason == COAP_NACK_RST) {
        coap_bin_const_t token = coap_pdu_get_token(sent);
        _note_failure(session, &token);
    }
    else if (sent) {
        _hang_up(session);
    }
}

/* libcoap accepts connections until no descriptor is left, and then spins on the next. */
static bool _descriptors_run_low(void)
{
    struct rlimit limit;
    int lowest_free = open("/", O_PATH | O_CLOEXEC);

    if (lowest_free < 0) {
        return true;
    }
    close(lowest_free);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)lowest_free + DESCRIPTORS_SPARE > limit.rlim_cur;
}

static int _on_event(coap_session_t *session, const coap_event_t event)
{
    if (event == COAP_EVENT_DTLS_CONNECTED) {
        credentials_note_client(session);
    }
    /*
     * A closed session that is still held would swallow its client's next handshake. The DTLS event
     * also comes while libcoap frees a session, so no reference may be taken.
     */
    else if (event == COAP_EVENT_SESSION_CLOSED || event == COAP_EVENT_DTLS_CLOSED) {
        _note_failure(session, NULL);
    }
    else if (event == COAP_EVENT_TCP_CONNECTED && _descriptors_run_low()) {
        _hang_up(session);
    }
    return 0;
}

static void _end_failed_observations(void)
{
    while (_failures) {
        failure_t *failure = _failures;
        torpor_bytes_t token = { failure->token, failure->token_len };

        _failures = failure->next;
        if (_broker) {
            torpor_broker_forget(_broker, &failure->endpoint, failure->whole_peer ? NULL : &token);
        }
        if (failure->session) {
            /* Drops the confirmable notifications that queue behind the failed one. */
            _disconnecting = true;
            coap_session_disconnected(failure->session, COAP_NACK_NOT_DELIVERABLE);
            _disconnecting = false;
            coap_session_release(failure->session);
        }
        free(failure);
    }
}

static void _listen(const char *host, uint16_t port, coap_proto_t protocol)
{
    coap_address_t address = server_resolve(host, port);

    /* libcoap sets SO_REUSEADDR, with which a second broker would silently take over a UDP port. */
    if (!COAP_PROTO_RELIABLE(protocol)) {
        int probe = socket(address.addr.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (probe < 0 || bind(probe, &address.addr.sa, address.size) != 0) {
            err(EXIT_FAILURE, "cannot listen on %s port %u", host, port);
        }
        close(probe);
    }
    coap_endpoint_t *endpoint = coap_new_endpoint(_context, &address, protocol);
    if (!endpoint) {
        errx(EXIT_FAILURE, "cannot listen on %s port %u", host, port);
    }
    coap_endpoint_set_default_mtu(endpoint, RECEIVE_MTU);
    _has_sessions = true;
}

static void _route_to_broker(coap_resource_t *resource)
{
    for (coap_request_t method = COAP_REQUEST_GET; method <= COAP_REQUEST_IPATCH; method++) {
        coap_register_handler(resource, method, _on_request);
    }
    coap_add_resource(_context, resource);
}

void server_open(torpor_broker_t *broker, const options_t *options)
{
    _broker = broker;
    _context = torpor_linux_coap_context();
    coap_context_set_max_idle_sessions(_context, IDLE_SESSIONS_MAX);
#if defined(LIBCOAP_VERSION) && LIBCOAP_VERSION >= LIBCOAP_4_3_1
    coap_context_set_csm_max_message_size(_context, STREAM_MESSAGE_MAX);
#endif
    coap_register_ping_handler(_context, _on_ping);
    coap_register_pong_handler(_context, _on_pong);
    coap_register_response_handler(_context, _on_response);
    coap_register_nack_handler(_context, _on_undelivered);
    coap_register_event_handler(_context, _on_event);
    _route_to_broker(coap_resource_unknown_init(_on_request));
    _route_to_broker(coap_resource_init(coap_make_str_const(".well-known/core"), 0));
    credentials_load(_context, options);

    coap_address_t address = server_resolve(options->listen, options->port);
    if ((_udp = udp_open(&address)) < 0) {
        err(EXIT_FAILURE, "cannot listen on %s port %u", options->listen, options->port);
    }
    if (options->tcp) {
        _listen(options->listen, options->port, COAP_PROTO_TCP);
    }
    if (options->certificate || options->psk) {
        _listen(options->listen, options->coaps_port, COAP_PROTO_DTLS);
    }
    if (options->certificate && options->tcp) {
        _listen(options->listen, options->coaps_port, COAP_PROTO_TLS);
    }
}

void server_run(uint32_t wait_ms)
{
    struct pollfd waiting[] = { { _udp, POLLIN, 0 },
                                { coap_context_get_coap_fd(_context), POLLIN, 0 } };
    coap_tick_t now;

    if (_has_sessions) {
        coap_ticks(&now);
        uint32_t due = waiting[1].fd < 0 ? LOOK_MS : coap_io_prepare_epoll(_context, now);
        wait_ms = due > 0 && due < wait_ms ? due : wait_ms;
    }
    if (poll(waiting, _has_sessions ? 2 : 1, (int)wait_ms) > 0 && waiting[0].revents) {
        udp_receive(_on_datagram);
    }
    if (_has_sessions) {
        coap_io_process(_context, COAP_IO_NO_WAIT);
    }
    _end_failed_observations();
}

void server_close(void)
{
    _broker = NULL;
    _end_failed_observations();
    _disconnecting = true;
    coap_free_context(_context);
    coap_cleanup();
    udp_close();
    credentials_wipe();
}
