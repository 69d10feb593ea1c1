/* The test vectors of RFC 8613, appendix C, and the static Diffie-Hellman trace of RFC 9529. */

#include <errno.h>
#include <string.h>

#include "../../../modules/torpor_edhoc/internal.h"
#include "station.h"
#include "support/check.h"

#define PORT 5683

static station_t *_client;
static station_t *_server;

static void _expect(const void *got, size_t len, const char *hex)
{
    datagram_t wanted = datagram_of(hex);

    CHECK_EQ(len, wanted.len);
    CHECK_BYTES(got, wanted.bytes, len);
}

#define EXPECT(datagram, hex) _expect((datagram).bytes, (datagram).len, hex)

static void _add(station_t *station, const char *salt, const char *sender, const char *recipient,
                 const char *id_context)
{
    const datagram_t given[] = { datagram_of("0102030405060708090a0b0c0d0e0f10"), datagram_of(salt),
                                 datagram_of(sender), datagram_of(recipient),
                                 datagram_of(id_context) };
    const torpor_oscore_master_t master = { datagram_bytes(&given[0]), datagram_bytes(&given[1]),
                                            datagram_bytes(&given[2]), datagram_bytes(&given[3]),
                                            datagram_bytes(&given[4]) };
    const torpor_oscore_peer_t peer = station_peer("peer", PORT);

    CHECK_EQ(torpor_oscore_add(&station->oscore, &peer, &master), 0);
}

static void _derive(const char *salt, const char *client_id, const char *id_context,
                    const char *client_key, const char *server_key, const char *iv)
{
    _client = station_new(&EMULATED_NRF52, 1);
    _server = station_new(&EMULATED_NRF52, 2);
    _add(_client, salt, client_id, "01", id_context);
    _add(_server, salt, "01", client_id, id_context);

    const torpor_oscore_record_t *client = &_client->oscore.contexts[0].record;
    const torpor_oscore_record_t *server = &_server->oscore.contexts[0].record;
    _expect(client->sender_key, 16, client_key);
    _expect(client->recipient_key, 16, server_key);
    _expect(client->common_iv, 13, iv);
    _expect(server->sender_key, 16, server_key);
    _expect(server->recipient_key, 16, client_key);
    _expect(server->common_iv, 13, iv);
}

/* Gives the request as the server's library has it, with an alias for its token of four bytes. */
static datagram_t _request(const char *plain, const char *protected)
{
    datagram_t request = datagram_of(plain);

    CHECK_EQ(torpor_counter_advance(&_client->oscore.counter, 20), 0);
    CHECK_EQ(station_output(_client, PORT, &request), 0);
    EXPECT(_client->sent[0], protected);
    datagram_t got = station_input(_server, PORT, &_client->sent[0]);
    CHECK_EQ(got.len, request.len + 1);
    CHECK_BYTES(got.bytes + 1, request.bytes + 1, 3);
    CHECK_BYTES(got.bytes + 9, request.bytes + 8, request.len - 8);
    return got;
}

static void _respond(bool with_partial_iv, const char *protected)
{
    _derive("9e7ca92223786340", "", "", "f0910ed7295e6ad4b54fc793154302ff",
            "ffb14e093c94c9cac9471648b4f98710", "4622d4dd6d944168eefb54987c");
    datagram_t request =
        _request("44015d1f00003974396c6f63616c686f737483747631",
                 "44025d1f00003974396c6f63616c686f7374620914ff612f1092f1776f1c1668b3825e");
    datagram_t response = datagram_of("65455d1f 0000000000 ff48656c6c6f20576f726c6421");

    memcpy(response.bytes + 4, request.bytes + 4, 5);
    /* Only a response that ends an observation has a Partial IV and no Observe option. */
    for (size_t i = 0; with_partial_iv && i < CONFIG_TORPOR_OSCORE_EXCHANGES; i++) {
        _server->oscore.exchanges[i].answered = _server->oscore.exchanges[i].observing = true;
    }
    CHECK_EQ(station_output(_server, PORT, &response), 0);
    if (with_partial_iv) {
        /* Its unprotected outer code is then 2.05, where the vector answers a POST. */
        CHECK_EQ(_server->sent[0].bytes[1], 0x45);
        _server->sent[0].bytes[1] = 0x44;
    }
    EXPECT(_server->sent[0], protected);
    datagram_t got = station_input(_client, PORT, &_server->sent[0]);
    EXPECT(got, "64455d1f00003974ff48656c6c6f20576f726c6421");
}

TEST(rfc8613_c1_c4_c7_with_a_salt)
{
    _respond(false, "64445d1f0000397490ffdbaad1e9a7e7b2a813d3c31524378303cdafae119106");
}

TEST(rfc8613_c8_response_with_a_partial_iv)
{
    _respond(true, "64445d1f00003974920100ff4d4c13669384b67354b2b6175ff4b8658c666a6cf88e");
}

TEST(rfc8613_c2_c5_without_a_salt)
{
    _derive("", "00", "", "321b26943253c7ffb6003b0b64d74041", "e57b5635815177cd679ab4bcec9d7dda",
            "be35ae297d2dace910c52e99f9");
    _request("440171c30000b932396c6f63616c686f737483747631",
             "440271c30000b932396c6f63616c686f737463091400ff4ed339a5a379b0b8bc731fffb0");
}

TEST(rfc8613_c3_c6_with_an_id_context)
{
    _derive("9e7ca92223786340", "", "37cbf3210017a2d3", "af2a1300a5e95788b356336eeecd2b92",
            "e39a0c7c77b43f03b4b39ab9a268699f", "2ca58fb85ff1b81c0b7181b85e");
    _request("44012f8eef9bbf7a396c6f63616c686f737483747631",
             "44022f8eef9bbf7a396c6f63616c686f73746b19140837cbf3210017a2d3ff"
             "72cd7273fd331ac45cffbe55c3");
}

#define G_X       "5820 8af6f430ebe18d34184017a9a11bf511c8dff8f834730b96c1b7c8dbca2fc3b6"
#define MESSAGE_1 "03 820602" G_X "37"
#define MESSAGE_2                                                                                  \
    "582b419701d7f00a26c2dc587a36dd752549f33763c893422c8ea0f955a13a4ff5d59862a1eef9e0e7e1886fcd"
#define CIPHERTEXT_3 "e562097bc417dd5919485ac7891ffd90a9fc"

static const char *_ephemeral;

static int _read_ephemeral(torpor_rng_t *rng, void *out, size_t len)
{
    (void)rng;
    memcpy(out, datagram_of(_ephemeral).bytes, len);
    return 0;
}

static station_t *_end(const char *secret, const char *credential)
{
    station_t *station = station_new(&EMULATED_NRF52, 1);
    datagram_t encoded = datagram_of(credential);

    station->rng.read = _read_ephemeral;
    CHECK_EQ(torpor_edhoc_import_key(&station->edhoc, datagram_of(secret).bytes,
                                     datagram_bytes(&encoded), false),
             0);
    return station;
}

static void _set_up_trace(void)
{
    _client = _end("fb13adeb6518cee5f88417660841142e830a81fe334380a953406a1305e8706b",
                   "a2027734322d35302d33312d46462d45462d33372d33322d333908a101a5010202412b2001"
                   "215820ac75e9ece3e50bfc8ed60399889522405c47bf16df96660a41298cb4307f7eb6"
                   "2258206e5de611388a4b8a8211334ac7d37ecb52a387d257e6db3c2a93df21ff3affc8");
    _server = _end("72cc4761dbd4c78f758931aa589d348d1ef874a7e303ede2f140dcf3e6aa4aac",
                   "a2026b6578616d706c652e65647508a101a501020241322001"
                   "215820bbc34960526ea4d32e940cad2a234148ddc21791a12afbcbac93622046dd44f0"
                   "2258204519e257236b2a0ce2023f0931f1f386ca7afda64fcde0108c224c51eabf6072");
    CHECK_EQ(station_trust(_client, _server, "responder", PORT), 0);
    CHECK_EQ(station_trust(_server, _client, "initiator", 0), 0);
    _ephemeral = "e2f4126777205e853b437d6eaca1e1f753cdcc3e2c69fa884b0a1a640977e418";
}

static void _expect_context(const session_t *session, const char *sender, const char *recipient)
{
    const torpor_oscore_peer_t peer = station_peer("peer", 0);
    const datagram_t given[] = { datagram_of("f9868f6a3aca78a05d1485b35030b162"),
                                 datagram_of("ada24c7dbfc85eeb"), datagram_of(sender),
                                 datagram_of(recipient) };
    const torpor_oscore_master_t master = { .secret = datagram_bytes(&given[0]),
                                            .salt = datagram_bytes(&given[1]),
                                            .sender = datagram_bytes(&given[2]),
                                            .recipient = datagram_bytes(&given[3]) };
    torpor_oscore_record_t got;
    torpor_oscore_record_t wanted;

    CHECK_EQ(torpor_edhoc_export(session, &peer, &got), 0);
    CHECK_EQ(torpor_oscore_derive(&wanted, &peer, &master), 0);
    CHECK_BYTES(&got, &wanted, sizeof(got));
}

TEST(rfc9529_section_3_as_responder)
{
    session_t session = { .own = { 1, { 0x27 } } };
    datagram_t received = datagram_of(MESSAGE_1);
    uint8_t out[64];
    torpor_cbor_writer_t writer = torpor_cbor_writer(out, sizeof(out));
    torpor_oscore_peer_t peer;
    offer_t offer;
    own_t own;

    _set_up_trace();
    CHECK_EQ(torpor_edhoc_load(&_server->edhoc, &own), 0);
    CHECK_EQ(torpor_edhoc_parse_offer(&offer, datagram_bytes(&received), 2), 0);
    CHECK_EQ(torpor_edhoc_message_2(&_server->edhoc, &own, &session, &offer, &writer), 0);
    _expect(out, writer.len, MESSAGE_2);

    received = datagram_of(CIPHERTEXT_3);
    CHECK_EQ(torpor_edhoc_finish(&_server->edhoc, &own, &session, datagram_bytes(&received), &peer),
             0);
    CHECK(strcmp(peer.name, "initiator") == 0);
    writer.len = 0;
    torpor_edhoc_message_4(&session, &writer);
    _expect(out, writer.len, "4828c966b7ca304f83");
    _expect_context(&session, "37", "27");
}

TEST(rfc9529_section_3_as_initiator)
{
    session_t session = { .own = { 1, { 0x37 } } };
    datagram_t message = datagram_of(MESSAGE_1);
    uint8_t out[64];
    torpor_cbor_writer_t writer = torpor_cbor_writer(out, sizeof(out));
    torpor_oscore_peer_t peer = station_peer("", PORT);
    own_t own;

    _set_up_trace();
    _ephemeral = "368ec1f69aeb659ba37d5a8d45b21bdc0299dceaa8ef235f3ca42ce3530f9525";
    CHECK_EQ(torpor_edhoc_load(&_client->edhoc, &own), 0);
    CHECK_EQ(torpor_edhoc_message_1(&_client->edhoc, &own, &session, &writer), 0);
    /* The trace's initiator also lists suite 6, which this one lacks. */
    _expect(out, writer.len, "03 02" G_X "37");
    torpor_sha256(session.hash, message.bytes, message.len);

    message = datagram_of(MESSAGE_2);
    writer.len = 0;
    CHECK_EQ(torpor_edhoc_message_3(&_client->edhoc, &own, &session, datagram_bytes(&message),
                                    &peer, &writer),
             0);
    _expect(out, writer.len, "52" CIPHERTEXT_3);
    _expect_context(&session, "27", "37");
}

static void _expect_refusal(const char *message_1, const char *error_start)
{
    datagram_t request = datagram_of("40020001 bb2e77656c6c2d6b6e6f776e 056564686f63 ff f5");
    datagram_t message = datagram_of(message_1);
    datagram_t error = datagram_of(error_start);
    const session_t none = { 0 };

    memcpy(request.bytes + request.len, message.bytes, message.len);
    request.len += message.len;
    CHECK_EQ(station_input(_server, PORT, &request).len, 0);
    _expect(_server->sent[0].bytes, 7, "60800001 c140 ff");
    CHECK_BYTES(_server->sent[0].bytes + 7, error.bytes, error.len);
    CHECK_BYTES(&_server->edhoc.responders[0], &none, sizeof(none));
}

#define POINT "741a13d7ba048fbb615e94386aa3b61bea5b3d8f65f32620b749bee8d278efa9"

TEST(rfc9529_the_wrong_suite_and_section_4_are_refused)
{
    static const char *const invalid[] = {
        "84 03 02 5820" POINT "0e",
        "03 02 5820" POINT "410e",
        "03 8102 5820" POINT "0e",
        "03 02 7820" POINT "0e",
        "03 02 5820 ffffffff00000001000000000000000000000000ffffffffffffffffffffffff 0e",
        "03 02 5820 a04e73601df544a70ba7ea1e57030f7d4b4eb7f673924e58d54ca77a5e7d4d4a 0e",
        "03 02 581f d9697725d23a688b12d1c7e0108a08c9f71a85a09c20814976ab21122248fc 0e",
        "190003 02 5820" POINT "0e",
        "03 9f0602ff 5820" POINT "0e",
    };

    _set_up_trace();
    _expect_refusal("03 06 5820" POINT "0e", "0202");
    _expect_refusal("03 82021818 5820" POINT "0e", "0202");
    for (size_t i = 0; i < TORPOR_COUNT(invalid); i++) {
        _expect_refusal(invalid[i], "01");
        CHECK_EQ(_server->edhoc.error, -EBADMSG);
    }

    station_free(_server);
    _server = station_new(&EMULATED_NRF52, 3);
    CHECK_EQ(torpor_edhoc_make_key(&_server->edhoc, TORPOR_CURVE_25519, torpor_text(""), false), 0);
    _expect_refusal(
        "03 00 5820 edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f 0e", "01");
}
