/* Two filters, and what a network or a careless library can do to them. */

#include <errno.h>
#include <string.h>

#include "station.h"
#include "support/check.h"
#include "torpor/oscore/keying.h"
#include "torpor/sign.h"
#include "torpor/store/keys.h"

enum {
    CLIENT = 1,
    SERVER,
    STRANGER
};

#define GET     "42011000 aabb b174"
#define OBSERVE "42011000 aabb 60 5174"
#define VALUE   "ff 3231"

static station_t *_client;
static station_t *_server;
static uint8_t _serial;

static void _stations(void)
{
    _client = station_new(&EMULATED_NRF52, 1);
    _server = station_new(&EMULATED_NRF52, 2);
}

static void _share(void)
{
    _stations();
    CHECK_EQ(station_share(_client, "server", SERVER, 1, 2, 7), 0);
    CHECK_EQ(station_share(_server, "client", 0, 2, 1, 7), 0);
}

static void _make_key(station_t *station, torpor_curve_t curve, const char *kid)
{
    CHECK_EQ(torpor_edhoc_make_key(&station->edhoc, curve, torpor_text(kid), false), 0);
}

static void _acquaint(void)
{
    _stations();
    _make_key(_client, TORPOR_CURVE_25519, "");
    _make_key(_server, TORPOR_CURVE_25519, "");
    CHECK_EQ(station_trust(_client, _server, "server", SERVER), 0);
    CHECK_EQ(station_trust(_server, _client, "client", 0), 0);
}

static bool _same(datagram_t a, datagram_t b)
{
    return torpor_bytes_equal(datagram_bytes(&a), b.bytes, b.len);
}

static datagram_t _only(const station_t *station)
{
    CHECK_EQ(station->sent_count, 1);
    return station->sent[0];
}

/* Gives the request a new Message ID and token, and gives what leaves. */
static datagram_t _ask(const char *hex)
{
    datagram_t request = datagram_of(hex);

    request.bytes[3] = request.bytes[5] = ++_serial;
    CHECK_EQ(station_output(_client, SERVER, &request), 0);
    return _only(_client);
}

static datagram_t _to_server(datagram_t datagram)
{
    return station_input(_server, CLIENT, &datagram);
}

static datagram_t _to_client(datagram_t datagram)
{
    return station_input(_client, SERVER, &datagram);
}

static datagram_t _reply(datagram_t request, unsigned type, const char *body_hex)
{
    datagram_t body = datagram_of(body_hex);

    CHECK(request.len > 0);
    request.len = 4 + (request.bytes[0] & 0xf);
    request.bytes[0] = (uint8_t)((request.bytes[0] & 0xcf) | type << 4);
    request.bytes[1] = TORPOR_COAP_CONTENT;
    memcpy(request.bytes + request.len, body.bytes, body.len);
    request.len += body.len;
    return request;
}

static datagram_t _answer(datagram_t request, unsigned type, const char *body)
{
    datagram_t response = _reply(request, type, body);

    CHECK_EQ(station_output(_server, CLIENT, &response), 0);
    return _only(_server);
}

/* Runs a request to its end, and gives the code that the client's library gets. */
static uint8_t _exchange(unsigned round_trips)
{
    datagram_t sent = _ask(GET);

    for (;; sent = _only(_client)) {
        CHECK(round_trips-- > 0);
        datagram_t request = _to_server(sent);
        datagram_t got =
            _to_client(request.len ? _answer(request, TORPOR_COAP_ACK, VALUE) : _only(_server));
        if (got.len > 0) {
            CHECK(round_trips == 0 && got.bytes[2] == 0x10 && got.bytes[3] == _serial);
            return got.bytes[1];
        }
    }
}

/* The server answers with that error, and neither its flash nor its tables change. */
static void _expect_refusal(uint16_t from, datagram_t request, uint8_t code, const char *text)
{
    static torpor_oscore_t before;
    uint64_t writes = _server->chip->writes;
    torpor_oscore_message_t error;

    memcpy(&before, &_server->oscore, sizeof(before));
    CHECK_EQ(station_input(_server, from, &request).len, 0);
    datagram_t sent = _only(_server);
    CHECK(torpor_oscore_parse(&error, sent.bytes, sent.len));
    CHECK_EQ(error.code, code);
    CHECK(torpor_bytes_are(error.payload, text));
    CHECK_BYTES(&before, &_server->oscore, offsetof(torpor_oscore_t, work));
    CHECK_EQ(_server->chip->writes, writes);
}

TEST(refusals_are_those_of_the_rfc_and_change_nothing)
{
    _share();
    datagram_t request = _ask(GET);
    datagram_t bad = request;

    bad.bytes[bad.len - 1] ^= 1;
    _expect_refusal(CLIENT, bad, TORPOR_COAP_BAD_REQUEST, "Decryption failed");
    bad = request;
    bad.bytes[9] = 9;
    _expect_refusal(CLIENT, bad, TORPOR_COAP_UNAUTHORIZED, "Security context not found");
    bad.bytes[7] |= 0x80;
    _expect_refusal(CLIENT, bad, TORPOR_COAP_BAD_OPTION, "Failed to decode COSE");
    _expect_refusal(CLIENT, datagram_of(GET), TORPOR_COAP_UNAUTHORIZED, "OSCORE required");
    CHECK(_to_server(request).len > 0);
    _expect_refusal(STRANGER, request, TORPOR_COAP_UNAUTHORIZED, "Replay detected");
}

TEST(retransmissions_have_the_same_bytes_and_run_once)
{
    _share();
    datagram_t request = _ask(GET);
    _serial--;
    CHECK(_same(_ask(GET), request));

    datagram_t plain = _to_server(request);
    CHECK_EQ(_to_server(request).len, 0);
    CHECK(_same(_only(_server), datagram_of("60001001")));
    datagram_t response = _answer(plain, TORPOR_COAP_ACK, VALUE);
    CHECK_EQ(_to_server(request).len, 0);
    CHECK(_same(_only(_server), response));
    CHECK(_same(_to_client(response), datagram_of("62451001 aa01" VALUE)));
    CHECK_EQ(_to_client(response).len, 0);
}

TEST(another_request_under_the_same_id_and_token_gets_another_nonce)
{
    _share();
    datagram_t first = _ask(GET);
    _serial--;
    datagram_t second = _ask("42011000 aabb b175");
    CHECK_EQ(second.bytes[8], first.bytes[8] + 1);
}

TEST(late_requests_pass_within_the_window)
{
    _share();
    datagram_t too_late = _ask(GET);
    datagram_t late = _ask(GET);
    for (int i = 0; i < 31; i++) {
        CHECK(_to_server(_ask(GET)).len > 0);
    }
    CHECK(_to_server(late).len > 0);
    _expect_refusal(CLIENT, too_late, TORPOR_COAP_UNAUTHORIZED, "Replay detected");
}

TEST(sequence_numbers_take_five_bytes_and_then_end)
{
    _share();
    CHECK_EQ(torpor_counter_advance(&_client->oscore.counter, (UINT64_C(1) << 40) - 2), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    datagram_t request = datagram_of(GET);
    CHECK_EQ(station_output(_client, SERVER, &request), -EOVERFLOW);
    CHECK_EQ(_client->sent_count, 0);
}

TEST(a_rebooted_server_recovers_by_echo_or_from_flash)
{
    _share();
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    datagram_t old = _ask(GET);
    CHECK(_to_server(old).len > 0);

    station_boot(_server);
    CHECK_EQ(_to_server(old).len, 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    _expect_refusal(STRANGER, old, TORPOR_COAP_UNAUTHORIZED, "Replay detected");
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);

    _server->config.reserve = 0;
    CHECK_EQ(torpor_counter_advance(&_client->oscore.counter, 100), 0);
    for (int boot = 0; boot < 3; boot++) {
        station_boot(_server);
        CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    }
}

TEST(an_echo_of_an_earlier_boot_proves_nothing)
{
    _share();
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    station_boot(_server);
    _to_server(_ask(GET));
    _to_client(_only(_server));
    datagram_t with_echo = _only(_client);
    CHECK(_to_server(with_echo).len > 0);

    station_boot(_server);
    for (int copy = 0; copy < 2; copy++) {
        CHECK_EQ(_to_server(with_echo).len, 0);
    }
}

TEST(a_request_that_flash_cannot_cover_is_not_served)
{
    _share();
    _server->chip->veto = true;
    CHECK_EQ(_exchange(1), TORPOR_COAP_UNAVAILABLE);
}

TEST(notifications_pass_once_and_in_order_until_a_reset)
{
    _share();
    datagram_t request = _to_server(_ask(OBSERVE));
    datagram_t first = _answer(request, TORPOR_COAP_ACK, "6105" VALUE);
    datagram_t second = _answer(request, TORPOR_COAP_NON, "6106" VALUE);
    datagram_t third = _answer(request, TORPOR_COAP_NON, "6107" VALUE);

    CHECK(_same(_to_client(first), datagram_of("62451001 aa01 63000000" VALUE)));
    CHECK(_same(_to_client(third), datagram_of("52451001 aa01 63000002" VALUE)));
    CHECK_EQ(_to_client(third).len + _to_client(second).len + _to_client(first).len, 0);

    for (int i = 0; i < 3 * CONFIG_TORPOR_OSCORE_EXCHANGES; i++) {
        CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    }
    CHECK(_to_client(_answer(request, TORPOR_COAP_NON, "6108" VALUE)).len > 0);

    CHECK_EQ(_to_server(datagram_of("70001001")).len, 4);
    datagram_t late = _reply(request, TORPOR_COAP_NON, "6109" VALUE);
    CHECK_EQ(station_output(_server, CLIENT, &late), -ENOENT);
}

TEST(a_cancellation_reaches_the_library_with_the_observations_token)
{
    _share();
    datagram_t request = _to_server(_ask(OBSERVE));
    _answer(request, TORPOR_COAP_ACK, "6105" VALUE);
    _serial--;
    datagram_t cancel = _to_server(_ask("42011100 aabb 6101 5174"));
    CHECK(cancel.len > 0);
    CHECK_BYTES(cancel.bytes + 4, request.bytes + 4, 5);
}

static void _expect_no_notification(datagram_t request)
{
    datagram_t notification = _reply(request, TORPOR_COAP_NON, "6106" VALUE);

    notification.bytes[2]++;
    CHECK_EQ(station_output(_server, CLIENT, &notification), -ENOENT);
    CHECK_EQ(_server->sent_count, 0);
}

TEST(a_refused_observer_gets_the_refusal_and_nothing_else)
{
    _share();
    /* gcoap_response() puts an Observe option into errors too. */
    for (int with_observe = 0; with_observe < 2; with_observe++) {
        datagram_t request = _to_server(_ask(OBSERVE));
        datagram_t refusal = _reply(request, TORPOR_COAP_CON, with_observe ? "6105" : "");
        refusal.bytes[1] = TORPOR_COAP_UNAUTHORIZED;
        CHECK_EQ(station_output(_server, CLIENT, &refusal), 0);
        datagram_t sent = _only(_server);
        _expect_no_notification(request);

        CHECK_EQ(station_output(_server, CLIENT, &refusal), 0);
        CHECK(_same(_only(_server), sent));
        /* A notification that has the refusal's Message ID */
        CHECK(_same(_answer(request, TORPOR_COAP_NON, "6106" VALUE), sent));
    }
}

TEST(an_observer_cannot_hide_its_refusal_with_no_response)
{
    _share();
    _expect_no_notification(_to_server(_ask(OBSERVE "d1ea 08")));
}

TEST(the_error_that_ends_an_observation_can_be_retransmitted)
{
    _share();
    datagram_t request = _to_server(_ask(OBSERVE));
    CHECK(_to_client(_answer(request, TORPOR_COAP_ACK, "6105" VALUE)).len > 0);
    datagram_t end = _reply(request, TORPOR_COAP_CON, "");
    end.bytes[1] = TORPOR_COAP_NOT_FOUND;
    for (int copy = 0; copy < 2; copy++) {
        CHECK_EQ(station_output(_server, CLIENT, &end), 0);
    }
    CHECK_EQ(_to_client(_only(_server)).bytes[1], TORPOR_COAP_NOT_FOUND);
}

TEST(an_altered_token_does_not_bind_notifications_to_another_request)
{
    static const char *const others[] = {
        "42011000 aabb 60 5175",
        OBSERVE "4178",
        OBSERVE "ff78",
        "42051000 aabb 60 5174",
    };

    _share();
    for (size_t i = 0; i < TORPOR_COUNT(others); i++) {
        datagram_t request = _to_server(_ask(OBSERVE));
        _answer(request, TORPOR_COAP_ACK, "6105" VALUE);
        datagram_t altered = _ask(others[i]);
        altered.bytes[5]--;
        _answer(_to_server(altered), TORPOR_COAP_ACK, "6105" VALUE);
        _expect_no_notification(request);
    }
}

TEST(a_plain_request_observes_only_where_the_application_allows_it)
{
    _share();
    _server->oscore.config.optional = true;
    datagram_t plain = datagram_of("42011000 aabb 3168 30 5174" VALUE);
    CHECK(_same(_to_server(plain), datagram_of("42011000 aabb 3168 8174" VALUE)));
    CHECK(_same(_to_server(datagram_of("40011000 60 9178")), datagram_of("40011000 d10278")));
    _server->oscore.config.plain_observers = true;
    CHECK(_same(_to_server(plain), plain));
}

TEST(optional_protection_never_lets_plain_pass_for_protected)
{
    _share();
    _client->oscore.config.optional = _server->oscore.config.optional = true;
    datagram_t plain = datagram_of(GET);
    CHECK(_same(station_input(_server, STRANGER, &plain), plain));
    CHECK(!torpor_oscore_requester(&_server->oscore, (torpor_bytes_t){ plain.bytes + 4, 2 }));
    CHECK_EQ(station_output(_client, STRANGER, &plain), TORPOR_OSCORE_PLAIN);

    datagram_t request = _to_server(_ask(GET));
    const torpor_oscore_peer_t *peer =
        torpor_oscore_requester(&_server->oscore, (torpor_bytes_t){ request.bytes + 4, 5 });
    CHECK(peer && strcmp(peer->name, "client") == 0);
    request.bytes[3]++;
    _expect_refusal(CLIENT, request, TORPOR_COAP_UNAUTHORIZED, "OSCORE required");

    datagram_t forged = datagram_of("62451001 aa01" VALUE);
    CHECK_EQ(_to_client(forged).len, 0);
    for (int i = 0; i < CONFIG_TORPOR_OSCORE_EXCHANGES; i++) {
        _to_server(_ask(GET));
    }
    CHECK_EQ(_to_client(forged).len, 0);
    datagram_t response = _reply(request, TORPOR_COAP_NON, VALUE);
    CHECK_EQ(station_output(_server, CLIENT, &response), -ENOENT);
    CHECK_EQ(_server->sent_count, 0);
}

TEST(what_cannot_be_protected_is_not_sent)
{
    _share();
    datagram_t request = datagram_of(GET);
    CHECK_EQ(station_output(_client, STRANGER, &request), -EACCES);
    request = datagram_of("42011000 aabb d116 78");
    CHECK_EQ(station_output(_client, SERVER, &request), -ENOTSUP);

    for (size_t len = CONFIG_TORPOR_OSCORE_MESSAGE_MAX - 1; len < 1000; len += 300) {
        request = datagram_of(GET "ff");
        memset(request.bytes + request.len, 'x', len - request.len);
        request.len = len;
        CHECK_EQ(station_output(_client, SERVER, &request), -ENOBUFS);
        CHECK_EQ(_client->sent_count, 0);

        datagram_t response = _reply(_to_server(_ask(GET)), TORPOR_COAP_ACK, "ff");
        memset(response.bytes + response.len, 'x', len - response.len);
        response.len = len;
        CHECK_EQ(station_output(_server, CLIENT, &response), 0);
        CHECK_EQ(_to_client(_only(_server)).bytes[1], TORPOR_COAP_SERVER_ERROR);
    }
}

TEST(contexts_are_added_replaced_and_removed)
{
    _share();
    CHECK_EQ(station_share(_server, "other", 0, 2, 1, 8), -EEXIST);
    CHECK_EQ(station_share(_server, "other", 0, 3, 3, 8), -EINVAL);
    CHECK_EQ(station_share(_server, "", 0, 2, 3, 8), -EINVAL);
    datagram_t old = _ask(GET);
    CHECK(_to_server(old).len > 0);
    CHECK_EQ(station_share(_server, "client", 0, 2, 1, 7), 0);
    _expect_refusal(STRANGER, old, TORPOR_COAP_UNAUTHORIZED, "Replay detected");

    for (uint8_t i = 1; i <= CONFIG_TORPOR_OSCORE_CONTEXTS; i++) {
        const char name[] = { (char)('a' + i), 0 };
        CHECK_EQ(station_share(_server, name, 0, 2, 2 + i, i),
                 i < CONFIG_TORPOR_OSCORE_CONTEXTS ? 0 : -ENOMEM);
    }
    CHECK_EQ(station_share(_server, "client", 0, 2, 1, 9), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_BAD_REQUEST);
    CHECK_EQ(station_share(_client, "server", SERVER, 1, 2, 9), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);

    CHECK_EQ(torpor_oscore_remove(&_server->oscore, "client"), 0);
    CHECK_EQ(torpor_oscore_remove(&_server->oscore, "client"), -ENOENT);
    station_boot(_server);
    CHECK_EQ(_exchange(1), TORPOR_COAP_UNAUTHORIZED);

    CHECK_EQ(torpor_store_put(&_server->store, TORPOR_KEYS_OSCORE + 0x40, "?", 1), 0);
    CHECK_EQ(torpor_oscore_open(&_server->oscore, &_server->config), -EBADMSG);
}

TEST(one_handshake_serves_until_the_client_wants_new_keys)
{
    _acquaint();
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    station_boot(_client);
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    datagram_t under_old_keys = _ask(GET);

    CHECK_EQ(torpor_oscore_rekey(&_client->oscore, "server"), 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    _expect_refusal(CLIENT, under_old_keys, TORPOR_COAP_UNAUTHORIZED, "Security context not found");
}

/* The server stores each new context, and the client none. */
static void _lose_changes_of_keys(void)
{
    for (int i = 0; i < CONFIG_TORPOR_OSCORE_CONTEXTS + 1; i++) {
        CHECK_EQ(torpor_oscore_rekey(&_client->oscore, "server"), 0);
        _to_server(_ask(GET));
        _to_client(_only(_server));
        CHECK(_to_server(_only(_client)).len > 0);
        station_boot(_client);
    }
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
}

TEST(unfinished_changes_of_keys_do_not_cost_the_context_in_use)
{
    _acquaint();
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    _lose_changes_of_keys();
}

TEST(an_abandoned_handshake_cannot_end_after_a_later_one)
{
    _acquaint();
    _to_server(_ask(GET));
    _to_client(_only(_server));
    datagram_t late = _only(_client);
    station_boot(_client);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    _expect_refusal(CLIENT, late, TORPOR_COAP_BAD_REQUEST, "\x01\x6aNo session");
}

TEST(keys_that_were_changed_but_not_yet_used_outlast_unfinished_changes)
{
    _acquaint();
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    CHECK_EQ(torpor_oscore_rekey(&_client->oscore, "server"), 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    _lose_changes_of_keys();
}

TEST(a_server_that_lost_the_context_costs_one_request)
{
    _acquaint();
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    CHECK_EQ(torpor_oscore_remove(&_server->oscore, "client"), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_UNAUTHORIZED);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
}

TEST(each_step_of_a_handshake_may_be_lost)
{
    _acquaint();
    datagram_t message_1 = _ask(GET);
    _serial--;
    CHECK(_same(_ask(GET), message_1));
    _to_server(message_1);
    datagram_t message_2 = _only(_server);
    _to_server(message_1);
    CHECK(_same(_only(_server), message_2));

    _to_client(message_2);
    datagram_t combined = _only(_client);
    CHECK_EQ(_to_client(message_2).len + _client->sent_count, 0);
    _serial--;
    CHECK(_same(_ask(GET), combined));
    datagram_t response = _answer(_to_server(combined), TORPOR_COAP_ACK, VALUE);
    CHECK_EQ(_to_server(combined).len, 0);
    CHECK(_same(_only(_server), response));
    CHECK(_same(_to_client(response), datagram_of("62451001 aa01" VALUE)));
}

TEST(a_second_request_waits_for_a_handshake_but_not_for_ever)
{
    _acquaint();
    _ask(GET);
    datagram_t other = datagram_of("52012000 ccdd b174");
    CHECK_EQ(station_output(_client, SERVER, &other), -EAGAIN);
    _client->now += 60000;
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
}

TEST(a_forged_message_3_leaves_the_session_alone)
{
    _acquaint();
    _to_server(_ask(GET));
    _to_client(_only(_server));
    datagram_t combined = _only(_client);
    datagram_t forged = combined;
    forged.bytes[15] ^= 1;
    _expect_refusal(STRANGER, forged, TORPOR_COAP_BAD_REQUEST, "\x01\x6aNo session");
    CHECK(_to_server(combined).len > 0);
}

TEST(unknown_credentials_impostors_and_other_suites_are_refused)
{
    _acquaint();
    CHECK_EQ(torpor_edhoc_remove_peer(&_server->edhoc, "client"), 0);
    _to_server(_ask(GET));
    _to_client(_only(_server));
    _expect_refusal(CLIENT, _only(_client), TORPOR_COAP_BAD_REQUEST, "\x03\xf5");
    CHECK_EQ(_to_client(_only(_server)).bytes[1], TORPOR_COAP_BAD_REQUEST);

    /* Another key under the same kid, at each end in turn */
    station_t *other = station_new(&EMULATED_NRF52, 3);
    _make_key(other, TORPOR_CURVE_25519, "k");
    _make_key(_client, TORPOR_CURVE_25519, "k");
    CHECK_EQ(station_trust(_server, other, "other", 0), 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_BAD_REQUEST);
    CHECK_EQ(_server->edhoc.error, -EACCES);
    CHECK_EQ(station_trust(_server, _client, "client", 0), 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);

    _make_key(_server, TORPOR_CURVE_25519, "k");
    CHECK_EQ(station_trust(_client, other, "server", SERVER), 0);
    CHECK_EQ(station_trust(_client, _server, "elsewhere", STRANGER), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_UNAUTHORIZED);
    CHECK_EQ(_client->edhoc.error, -EACCES);
    _to_server(_only(_client));
    CHECK_EQ(_server->edhoc.error, -ECONNREFUSED);

    station_free(other);
    station_free(_server);
    _server = station_new(&EMULATED_NRF52, 4);
    _make_key(_server, TORPOR_CURVE_P256, "");
    CHECK_EQ(_exchange(1), TORPOR_COAP_BAD_REQUEST);
    CHECK_EQ(_client->edhoc.error, -EPROTONOSUPPORT);
}

TEST(the_responders_work_is_rate_limited_and_spares_those_with_a_context)
{
    _acquaint();
    datagram_t message_1 = _ask(GET);
    _client->now += 60000;
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    for (int i = 1; i < CONFIG_TORPOR_EDHOC_BURST; i++) {
        station_input(_server, STRANGER + i, &message_1);
        CHECK_EQ(_only(_server).bytes[1], TORPOR_COAP_CHANGED);
    }
    _expect_refusal(STRANGER, message_1, TORPOR_COAP_UNAVAILABLE,
                    "\x01\x64"
                    "Busy");
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);

    _server->now += CONFIG_TORPOR_EDHOC_PAUSE * 1000;
    station_input(_server, STRANGER, &message_1);
    CHECK_EQ(_only(_server).bytes[1], TORPOR_COAP_CHANGED);
    _expect_refusal(CLIENT, message_1, TORPOR_COAP_UNAVAILABLE,
                    "\x01\x64"
                    "Busy");
}

TEST(strangers_handshakes_do_not_make_a_pending_request_run_twice)
{
    _acquaint();
    datagram_t message_1 = _ask(GET);
    _client->now += 60000;
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    datagram_t pending = _ask(GET);
    uint8_t serial = _serial;

    for (int i = 0; i < CONFIG_TORPOR_OSCORE_EXCHANGES; i++) {
        station_input(_client, STRANGER + i, &message_1);
        CHECK_EQ(_only(_client).bytes[1], TORPOR_COAP_CHANGED);
    }
    _ask(GET);
    _serial = serial - 1;
    CHECK(_same(_ask(GET), pending));
}

TEST(removing_a_peer_ends_its_context)
{
    _acquaint();
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);
    CHECK_EQ(station_trust(_server, _client, "client", 0), 0);
    CHECK_EQ(station_trust(_server, _client, "twin", 0), -EEXIST);
    CHECK_EQ(_exchange(1), TORPOR_COAP_CONTENT);
    CHECK_EQ(torpor_edhoc_remove_peer(&_server->edhoc, "client"), 0);
    CHECK_EQ(_exchange(1), TORPOR_COAP_UNAUTHORIZED);
    CHECK_EQ(_exchange(2), TORPOR_COAP_BAD_REQUEST);
}

static void _vouch(station_t *station, torpor_curve_t curve, station_t *other, const char *name,
                   uint16_t port)
{
    torpor_edhoc_peer_t peer = { .peer = station_peer(name, port),
                                 .trusted.len = TORPOR_IDENTITY_SIZE };
    torpor_key_t key;

    CHECK_EQ(torpor_key_generate(&key, curve, &station->rng), 0);
    _make_key(station, TORPOR_CURVE_P256, "");
    CHECK_EQ(torpor_edhoc_vouch(&station->edhoc, &key), 0);
    uint64_t writes = station->chip->writes;
    CHECK_EQ(torpor_edhoc_vouch(&station->edhoc, &key), 0);
    CHECK_EQ(station->chip->writes, writes);
    torpor_identity(peer.trusted.bytes, &key.public_key);
    CHECK_EQ(torpor_edhoc_add_peer(&other->edhoc, &peer), 0);
}

TEST(an_identity_is_enough_for_a_peer_whose_signing_key_vouches)
{
    uint8_t voucher[TORPOR_EDHOC_VOUCHER_MAX];

    _stations();
    _vouch(_client, TORPOR_CURVE_P256, _server, "client", 0);
    _vouch(_server, TORPOR_CURVE_25519, _client, "server", SERVER);
    CHECK_EQ(_exchange(2), TORPOR_COAP_CONTENT);

    /* The same voucher beside another credential */
    int len = torpor_store_get(&_client->store, TORPOR_KEYS_OSCORE + 2, voucher, sizeof(voucher));
    CHECK_EQ(len, sizeof(voucher));
    _make_key(_client, TORPOR_CURVE_P256, "another");
    CHECK_EQ(torpor_store_put(&_client->store, TORPOR_KEYS_OSCORE + 2, voucher, len), 0);
    CHECK_EQ(torpor_oscore_rekey(&_client->oscore, "server"), 0);
    CHECK_EQ(_exchange(2), TORPOR_COAP_BAD_REQUEST);
    CHECK_EQ(_server->edhoc.error, -EPERM);
}
