/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "handshake.h"
#include "proposal.h"
#include "restart.h"

/* One request is outstanding at a time. Renewal is a new handshake beside the live session,
 * which is deleted once its successor carries the traffic. */
enum {
    NOTHING,
    INIT,
    AUTH,
    PROBE,
    DELETE
};

#define FIRST_PAUSE   4u /* after a failed handshake, in retransmission intervals */
#define LONGEST_PAUSE 512u

/* Shares of the peer's rekey time, in thousandths. strongSwan starts up to a tenth early. */
#define RENEW_FROM   800u
#define DORMANT_FROM 900u

/* What IPsec says of our peer */
typedef struct {
    uint32_t spi_in;
    uint32_t sent;
    uint32_t received;
    uint32_t unsent;
    uint64_t highest;
} traffic_t;

static void _lock(const torpor_ike_t *ike, bool take)
{
    if (ike->host->lock) {
        ike->host->lock(ike->host->context, take);
    }
}

static void _report(const torpor_ike_t *ike, torpor_ike_event_t event)
{
    ike->host->report(ike->host->context, event);
}

static void _send(const torpor_ike_t *ike, const torpor_ike_session_t *session,
                  const uint8_t *message, size_t len)
{
    uint16_t port = session->encapsulated ? TORPOR_PORT_ENCAPSULATION : TORPOR_PORT_IKE;
    ike->host->send(ike->host->context, &ike->target.path, port, message, len);
}

static uint32_t _left(uint32_t now, uint32_t since, uint32_t span)
{
    return now - since < span ? span - (now - since) : 0;
}

static uint32_t _min(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

static torpor_ike_session_t *_asking(torpor_ike_t *ike)
{
    return ike->waiting_for == PROBE ? &ike->live : &ike->other;
}

static bool _is_negotiating(const torpor_ike_t *ike)
{
    return ike->waiting_for == INIT || ike->waiting_for == AUTH;
}

/* The next poll sends the request, with a clock reading taken after the slow arithmetic. */
static void _await(torpor_ike_t *ike, uint8_t what)
{
    ike->waiting_for = what;
    ike->transmissions = 0;
}

static void _inform(torpor_ike_t *ike, uint8_t what)
{
    ike_writer_t out;

    _await(ike, what);
    torpor_ike_session_t *session = _asking(ike);
    torpor_ike_begin(&out, ike->request, sizeof(ike->request), session, IKE_INFORMATIONAL, false,
                     session->requests++);
    if (what == DELETE) {
        torpor_ike_put_payload(&out, PAYLOAD_DELETE);
        torpor_ike_put_number(&out, IKE_LEAD_SIZE, (uint32_t)PROTOCOL_IKE << 24);
    }
    ike->request_len = torpor_ike_end(&out, session);
}

static void _end_other(torpor_ike_t *ike)
{
    torpor_wipe(&ike->other, sizeof(ike->other));
    torpor_wipe(&ike->handshake, sizeof(ike->handshake));
    ike->waiting_for = NOTHING;
    _lock(ike, true);
    torpor_ipsec_retire(ike->ipsec, ike->target.peer);
    _lock(ike, false);
}

static void _end_live(torpor_ike_t *ike)
{
    torpor_wipe(&ike->live, sizeof(ike->live));
    ike->dormant = false;
    if (ike->waiting_for == PROBE) {
        ike->waiting_for = NOTHING;
    }
    _lock(ike, true);
    torpor_ipsec_withdraw(ike->ipsec, ike->target.peer);
    _lock(ike, false);
}

void torpor_ike_restart(torpor_ike_t *ike)
{
    _end_live(ike);
    _end_other(ike);
    ike->pause_ms = 0;
    ike->offers_cbc = false;
}

static void _pause(torpor_ike_t *ike, uint32_t now)
{
    uint32_t unit = ike->settings.retransmit_ms;

    ike->pause_ms = torpor_backoff(ike->pause_ms, FIRST_PAUSE * unit, LONGEST_PAUSE * unit);
    ike->unheard = false;
    ike->packet_waits = false;
    ike->failed_at = now;
}

static void _fail(torpor_ike_t *ike, uint32_t now, torpor_ike_event_t event)
{
    _end_other(ike);
    _pause(ike, now);
    if (event == TORPOR_IKE_NO_ANSWER) {
        ike->unheard = true;
        /* A peer need not say that it dislikes a proposal. */
        ike->offers_cbc = true;
    }
    _report(ike, event);
}

/* Fills in the peer, with our address if its settings have it. */
static bool _find_peer(const torpor_ike_t *ike, torpor_ike_target_t *target, traffic_t *traffic)
{
    for (unsigned i = 0; i < ike->ipsec->peer_count; i++) {
        const torpor_ipsec_peer_t *peer = &ike->ipsec->peers[i];
        if (peer->settings.flags & TORPOR_IPSEC_IKE) {
            target->peer = i;
            target->suite = peer->settings.suite;
            target->flags = peer->settings.flags;
            memcpy(target->path.local, peer->settings.local, TORPOR_ADDRESS_SIZE);
            memcpy(target->path.remote, peer->settings.address, TORPOR_ADDRESS_SIZE);
            *traffic = (traffic_t){ peer->in.spi, peer->sent, peer->received, peer->unsent,
                                    peer->in.sequence > peer->out.sequence ? peer->in.sequence :
                                                                             peer->out.sequence };
            return true;
        }
    }
    return false;
}

typedef enum {
    TARGET_FOUND,
    TARGET_NONE,
    TARGET_NO_ADDRESS
} search_t;

static search_t _find_target(const torpor_ike_t *ike, torpor_ike_target_t *target,
                             traffic_t *traffic)
{
    const torpor_ike_host_t *host = ike->host;

    if (!ike->settings.secret_len || !_find_peer(ike, target, traffic)) {
        return TARGET_NONE;
    }
    if (!torpor_ipsec_is_address(target->path.local) &&
        !(host->find_local && host->find_local(host->context, &target->path))) {
        return TARGET_NO_ADDRESS;
    }
    return torpor_ike_cover_rules(target, ike->ipsec) ? TARGET_FOUND : TARGET_NONE;
}

/* Follows changes to the policy and to our address. */
static search_t _follow(torpor_ike_t *ike, traffic_t *traffic)
{
    torpor_ike_target_t target = { 0 };

    _lock(ike, true);
    search_t search = _find_target(ike, &target, traffic);
    _lock(ike, false);
    if (search != TARGET_FOUND) {
        target = (torpor_ike_target_t){ 0 };
    }
    if (memcmp(&target, &ike->target, sizeof(target)) != 0 ||
        (ike->live.authentic && !traffic->spi_in)) {
        torpor_ike_restart(ike);
        ike->target = target;
    }
    return search;
}

static void _watch(torpor_ike_t *ike, uint32_t now, const traffic_t *traffic)
{
    if (traffic->received != ike->received) {
        ike->unanswered = false;
    }
    else if (traffic->sent != ike->sent && !ike->unanswered) {
        ike->unanswered = true;
        ike->unanswered_at = now;
    }
    if (traffic->sent != ike->sent && ike->peer_rekey_s &&
        !_left(now, ike->established_at, ike->peer_rekey_s * RENEW_FROM)) {
        ike->renewal_asked = true;
    }
    if (traffic->unsent > ike->unsent && !ike->packet_waits) {
        ike->packet_waits = true;
        /* The transmissions so far may have met a radio that was off. */
        if (_is_negotiating(ike) && ike->transmissions > 1) {
            ike->transmissions = 0;
        }
    }
    ike->sent = traffic->sent;
    ike->received = traffic->received;
    ike->unsent = traffic->unsent;
}

/* A peer whose request to rekey goes unheard drops the session, and then our packets. So from the
 * time when it may ask we only receive, and the next packet to send waits for a new session. */
static uint32_t _until_dormant(torpor_ike_t *ike, uint32_t now)
{
    if (ike->dormant && ike->packet_waits && !_is_negotiating(ike)) {
        _end_live(ike);
    }
    if (!ike->live.authentic || ike->dormant || !ike->peer_rekey_s) {
        return TORPOR_IKE_NEVER;
    }
    uint32_t left = _left(now, ike->established_at, ike->peer_rekey_s * DORMANT_FROM);
    if (left == 0) {
        ike->dormant = true;
        _lock(ike, true);
        torpor_ipsec_suspend(ike->ipsec, ike->target.peer);
        _lock(ike, false);
    }
    return left;
}

static void _give_up(torpor_ike_t *ike, uint32_t now)
{
    if (ike->waiting_for == PROBE) {
        _end_live(ike);
        _report(ike, TORPOR_IKE_PEER_DEAD);
    }
    else if (ike->waiting_for == DELETE) {
        _end_other(ike);
    }
    else {
        _fail(ike, now, TORPOR_IKE_NO_ANSWER);
    }
}

static uint32_t _transmit(torpor_ike_t *ike, uint32_t now)
{
    if (ike->transmissions) {
        uint32_t left = _left(now, ike->sent_at,
                              (uint32_t)ike->settings.retransmit_ms << (ike->transmissions - 1));
        if (left) {
            return left;
        }
    }
    if (ike->transmissions == TORPOR_IKE_TRANSMISSIONS) {
        _give_up(ike, now);
        return 0;
    }
    _send(ike, _asking(ike), ike->request, ike->request_len);
    ike->sent_at = now;
    return (uint32_t)ike->settings.retransmit_ms << ike->transmissions++;
}

static uint32_t _until_handshake(const torpor_ike_t *ike, uint32_t now, const traffic_t *traffic)
{
    if (ike->pause_ms) {
        /* A node that slept through its handshakes is awake now. */
        bool woke = ike->unheard && ike->packet_waits;
        return _left(now, ike->failed_at,
                     woke ? FIRST_PAUSE * ike->settings.retransmit_ms : ike->pause_ms);
    }
    if (!ike->live.authentic || ike->renewal_asked || traffic->highest >= ike->settings.packets) {
        return 0;
    }
    return _left(now, ike->established_at, ike->settings.lifetime_s * TORPOR_MS_PER_SECOND);
}

static uint32_t _start_next(torpor_ike_t *ike, uint32_t now, const traffic_t *traffic)
{
    uint32_t until_handshake = _until_handshake(ike, now, traffic);
    uint32_t until_probe = TORPOR_IKE_NEVER;

    if (ike->live.authentic && ike->unanswered) {
        until_probe =
            _left(now, ike->unanswered_at, ike->settings.liveness_s * TORPOR_MS_PER_SECOND);
    }
    if (until_handshake == 0) {
        _await(ike, INIT);
        if (!torpor_ike_start(ike, traffic->spi_in)) {
            _fail(ike, now, TORPOR_IKE_NO_ENTROPY);
        }
    }
    else if (until_probe == 0) {
        _inform(ike, PROBE);
    }
    return _min(until_handshake, until_probe);
}

uint32_t torpor_ike_poll(torpor_ike_t *ike, uint32_t now)
{
    traffic_t traffic = { 0 };
    uint32_t until_expiry = TORPOR_IKE_NEVER;
    search_t search = _follow(ike, &traffic);

    if (search != TARGET_FOUND) {
        return search == TARGET_NO_ADDRESS ? ike->settings.retransmit_ms : TORPOR_IKE_NEVER;
    }
    _watch(ike, now, &traffic);
    uint32_t until_dormant = _until_dormant(ike, now);
    if (ike->live.authentic) {
        until_expiry =
            _left(now, ike->established_at, 2 * ike->settings.lifetime_s * TORPOR_MS_PER_SECOND);
    }
    if (until_expiry == 0) {
        _end_live(ike);
        _report(ike, TORPOR_IKE_EXPIRED);
        return 0;
    }
    return _min(_min(until_dormant, until_expiry),
                ike->waiting_for ? _transmit(ike, now) : _start_next(ike, now, &traffic));
}

static bool _install(torpor_ike_t *ike)
{
    const torpor_ike_target_t *target = &ike->target;

    /* The operator may have changed the peer since the last poll. */
    _lock(ike, true);
    const torpor_ipsec_settings_t *settings = &ike->ipsec->peers[target->peer].settings;
    bool same = settings->suite == target->suite && settings->flags == target->flags &&
                memcmp(settings->address, target->path.remote, TORPOR_ADDRESS_SIZE) == 0;
    if (same) {
        torpor_ipsec_install(ike->ipsec, target->peer, &ike->handshake.child);
        /* What waited until now is about to be sent. */
        ike->unsent = ike->ipsec->peers[target->peer].unsent;
    }
    _lock(ike, false);
    return same;
}

static void _take_auth(torpor_ike_t *ike, uint32_t now, const ike_message_t *response)
{
    torpor_ike_event_t event = torpor_ike_take_auth(ike, response);

    if (event != TORPOR_IKE_ESTABLISHED) {
        /* The peer may hold a session that we will not use; one try to delete it is enough. */
        if (event != TORPOR_IKE_AUTH_REFUSED) {
            _inform(ike, DELETE);
            _transmit(ike, now);
        }
        _fail(ike, now, event);
        return;
    }
    if (!_install(ike)) {
        torpor_ike_restart(ike);
        return;
    }
    torpor_ike_session_t previous = ike->live;
    ike->live = ike->other;
    ike->other = previous;
    torpor_wipe(&previous, sizeof(previous));
    torpor_wipe(&ike->handshake, sizeof(ike->handshake));
    ike->waiting_for = NOTHING;
    if (ike->other.authentic) {
        _inform(ike, DELETE);
    }
    ike->established_at = now;
    ike->pause_ms = 0;
    ike->offers_cbc = ike->live.cbc;
    ike->dormant = false;
    ike->packet_waits = false;
    ike->renewal_asked = false;
    ike->unanswered = false;
    ike->handshakes++;
    _report(ike, TORPOR_IKE_ESTABLISHED);
}

static void _take_init(torpor_ike_t *ike, const ike_message_t *response)
{
    torpor_ike_event_t event;

    switch (torpor_ike_take_init(ike, response)) {
    case INIT_DONE:
        _await(ike, AUTH);
        break;
    case INIT_AGAIN:
        _await(ike, INIT);
        break;
    case INIT_REFUSED:
        torpor_ike_find_error(response, &event);
        _report(ike, event);
        break;
    case INIT_IGNORED:
        break;
    }
}

static void _take_response(torpor_ike_t *ike, uint32_t now, ike_message_t *response)
{
    static const uint8_t exchanges[] = { [INIT] = IKE_SA_INIT,
                                         [AUTH] = IKE_AUTH,
                                         [PROBE] = IKE_INFORMATIONAL,
                                         [DELETE] = IKE_INFORMATIONAL };
    const torpor_ike_session_t *session = _asking(ike);
    size_t known = ike->waiting_for == INIT ? TORPOR_IKE_SPI_SIZE : IKE_SPIS_SIZE;

    if (!ike->waiting_for || response->exchange != exchanges[ike->waiting_for] ||
        response->id != session->requests - 1 ||
        memcmp(response->data, session->spis, known) != 0) {
        return;
    }
    if (ike->waiting_for == INIT) {
        _take_init(ike, response);
        return;
    }
    if (!torpor_ike_decrypt(response, session)) {
        return;
    }
    if (ike->waiting_for == AUTH) {
        _take_auth(ike, now, response);
    }
    else if (ike->waiting_for == DELETE) {
        _end_other(ike);
    }
    else {
        ike->waiting_for = NOTHING;
        ike->unanswered = false;
    }
}

static void _respond(torpor_ike_t *ike, const torpor_ike_session_t *session,
                     const ike_message_t *request)
{
    uint8_t response[IKE_EMPTY_RESPONSE_MAX];
    ike_writer_t out;

    torpor_ike_begin(&out, response, sizeof(response), session, request->exchange, true,
                     request->id);
    if (request->exchange == IKE_CREATE_CHILD_SA) {
        torpor_ike_put_notify(&out, NOTIFY_NO_ADDITIONAL_SAS, NULL, 0);
    }
    _send(ike, session, response, torpor_ike_end(&out, session));
}

static void _take_request(torpor_ike_t *ike, uint32_t now, ike_message_t *request)
{
    bool is_live = memcmp(request->data, ike->live.spis, IKE_SPIS_SIZE) == 0;
    torpor_ike_session_t *session = is_live ? &ike->live : &ike->other;
    bool is_new = request->id == session->peer_requests;
    bool is_repeat = session->peer_requests && request->id == session->peer_requests - 1;

    if (!session->authentic || memcmp(request->data, session->spis, IKE_SPIS_SIZE) != 0 ||
        !(is_new || is_repeat) ||
        (request->exchange != IKE_INFORMATIONAL && request->exchange != IKE_CREATE_CHILD_SA) ||
        !torpor_ike_decrypt(request, session)) {
        return;
    }
    _respond(ike, session, request);
    session->peer_requests += is_new;
    if (!is_new || !is_live) {
        return;
    }
    ike->unanswered = false;
    if (request->exchange == IKE_CREATE_CHILD_SA) {
        ike->renewal_asked = true;
    }
    else if (torpor_ike_find(request, PAYLOAD_DELETE).data) {
        /* The session has one child, and is of no use without it. */
        _end_live(ike);
        _pause(ike, now);
        _report(ike, TORPOR_IKE_DELETED);
    }
}

void torpor_ike_receive(torpor_ike_t *ike, uint32_t now, const uint8_t source[TORPOR_ADDRESS_SIZE],
                        uint16_t port, uint8_t *message, size_t len)
{
    size_t marker = port == TORPOR_PORT_ENCAPSULATION ? IKE_MARKER_SIZE : 0;
    ike_message_t parsed;

    if (len < marker || torpor_be_get(message, marker) != 0 ||
        memcmp(source, ike->target.path.remote, TORPOR_ADDRESS_SIZE) != 0 ||
        !torpor_ike_parse(&parsed, message + marker, len - marker)) {
        return;
    }
    if (parsed.is_response) {
        _take_response(ike, now, &parsed);
    }
    else {
        _take_request(ike, now, &parsed);
    }
}

bool torpor_ike_is_ready(const torpor_ike_t *ike)
{
    return ike->live.authentic && !ike->dormant && !_is_negotiating(ike);
}

const char *torpor_ike_status(const torpor_ike_t *ike)
{
    bool negotiating = _is_negotiating(ike);

    if (!ike->settings.secret_len) {
        return "no pre-shared key";
    }
    if (!ike->target.flags) {
        return "needs a peer marked ike, a rule that protects with it, and an address";
    }
    if (torpor_ike_is_ready(ike)) {
        return "established";
    }
    if (ike->live.authentic) {
        return negotiating ? "renewing" : "dormant until the next packet";
    }
    return negotiating ? "negotiating" : "waiting to try again";
}
