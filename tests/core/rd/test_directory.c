/* The directory and the registrar on a driven clock, with peers that prove nothing. */

#include <stdio.h>
#include <string.h>

#include "core/subscriber/stage.h"
#include "support/check.h"
#include "torpor/rd/registrar.h"

#define REGISTRATIONS 3
#define TEXT_SIZE     256

static stage_t *_stage;
static torpor_rd_t _rd;
static torpor_rd_config_t _config;
static torpor_coap_t _response;
static size_t _request_size;
static size_t _fetched_bytes;
static unsigned _reads;
static torpor_broker_storage_t _storage;

static torpor_now_t _now(void)
{
    return (torpor_now_t){ .ms = (uint64_t)_stage->now * 1000 };
}

static torpor_broker_peer_t _peer(uint8_t number)
{
    return (torpor_broker_peer_t){ .endpoint = { { 0x20, 0x01, [15] = number }, 5683, 0 } };
}

/* The longest address there is */
static const char *_reached(const torpor_broker_peer_t *peer, torpor_endpoint_t *local)
{
    (void)peer;
    *local = (torpor_endpoint_t){ .port = 5683 };
    memset(local->address, 0xab, sizeof(local->address));
    return "coap";
}

static void _count_sent(void *context, const torpor_endpoint_t *to, void *link,
                        const torpor_coap_t *message)
{
    (void)context;
    (void)to;
    (void)link;
    _fetched_bytes += torpor_coap_size(message);
}

static int _count_read(void *context, uint32_t slot, uint8_t item, void *buf, size_t size)
{
    _reads++;
    return _storage.get(context, slot, item, buf, size);
}

static void _start_directory(unsigned sensors)
{
    static torpor_rd_registration_t registrations[REGISTRATIONS];
    static torpor_rd_fetch_t fetches[1];
    static char text[TORPOR_RD_TEXT_BYTES(REGISTRATIONS, 1, TEXT_SIZE)];

    _stage = stage_start();
    _config = (torpor_rd_config_t){
        .broker = &_stage->broker,
        .registrations = registrations,
        .registration_count = REGISTRATIONS,
        .per_address = 2,
        .fetches = fetches,
        .fetch_count = 1,
        .text = text,
        .text_size = TEXT_SIZE,
        .reached = _reached,
    };
    for (unsigned i = 0; i < sensors; i++) {
        CHECK(stage_publish(stage_add_sensor(_stage, TORPOR_CURVE_25519), 0, 1, 0) >= 0);
    }
    _storage = _stage->broker_config.storage;
    _stage->broker_config.storage.get = _count_read;
    _stage->broker_config.service = torpor_rd_open(&_rd, &_config);
    _stage->broker_config.notify = _count_sent;
}

static torpor_coap_t _request(uint8_t method, const char *path, const char *query)
{
    torpor_coap_t request;

    torpor_coap_init(&request, method, true);
    request.token_len = 2;
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, path);
    while (*query) {
        size_t len = strcspn(query, "&");
        torpor_coap_add(&request, TORPOR_COAP_URI_QUERY, query, len);
        query += len + (query[len] == '&');
    }
    return request;
}

static uint8_t _send(torpor_broker_peer_t peer, torpor_coap_t request)
{
    _request_size = torpor_coap_size(&request);
    CHECK(torpor_broker_handle(&_stage->broker, &peer, &request, &_response, _now()));
    CHECK(peer.proven || torpor_coap_size(&_response) <= 3 * _request_size);
    return _response.code;
}

static uint8_t _register(torpor_broker_peer_t peer, const char *query)
{
    return _send(peer, _request(TORPOR_COAP_POST, "rd", query));
}

static bool _sees(torpor_broker_peer_t peer, const char *query)
{
    peer.proven = true;
    CHECK_EQ(_send(peer, _request(TORPOR_COAP_GET, "rd-lookup/ep", query)), TORPOR_COAP_CONTENT);
    return _response.payload.len > 0;
}

TEST(a_registration_lasts_its_lifetime_from_the_last_update)
{
    char location[32];

    _start_directory(0);
    CHECK_EQ(_register(_peer(1), "ep=default"), TORPOR_COAP_CREATED);
    CHECK_EQ(_register(_peer(1), "ep=short&lt=60"), TORPOR_COAP_CREATED);
    snprintf(location, sizeof(location), "rd/%s", _rd.location);
    _stage->now += 59;
    CHECK_EQ(_send(_peer(1), _request(TORPOR_COAP_POST, location, "")), TORPOR_COAP_CHANGED);
    _stage->now += 59;
    CHECK(_sees(_peer(2), "ep=short"));
    _stage->now++;
    CHECK(!_sees(_peer(2), "ep=short"));
    CHECK_EQ(_send(_peer(1), _request(TORPOR_COAP_POST, location, "")), TORPOR_COAP_NOT_FOUND);
    _stage->now += 90000 - 120;
    CHECK(_sees(_peer(2), "ep=default"));
    _stage->now++;
    CHECK(!_sees(_peer(2), "ep=default"));
}

TEST(a_full_table_keeps_what_it_has_and_leaves_sensors_listed)
{
    _start_directory(1);
    CHECK_EQ(_register(_peer(1), "ep=a"), TORPOR_COAP_CREATED);
    CHECK_EQ(_register(_peer(1), "ep=b&lt=5"), TORPOR_COAP_CREATED);
    CHECK_EQ(_register(_peer(1), "ep=c"), TORPOR_COAP_FORBIDDEN);
    CHECK_EQ(_register(_peer(2), "ep=c"), TORPOR_COAP_CREATED);
    CHECK_EQ(_register(_peer(3), "ep=d"), TORPOR_COAP_UNAVAILABLE);
    CHECK(_sees(_peer(3), "ep=a") && _sees(_peer(3), "et=torpor.sensor"));
    _stage->now += 5;
    CHECK_EQ(_register(_peer(3), "ep=d"), TORPOR_COAP_CREATED);
}

TEST(a_weaker_claim_does_not_change_a_registration)
{
    torpor_broker_peer_t client = _peer(1);

    _start_directory(0);
    client.proven = true;
    CHECK_EQ(_register(client, "ep=proven"), TORPOR_COAP_CREATED);
    CHECK_EQ(_register(_peer(1), "ep=proven"), TORPOR_COAP_FORBIDDEN);
    client.principal = "alice";
    CHECK_EQ(_register(client, "ep=named"), TORPOR_COAP_CREATED);
    client.principal = NULL;
    CHECK_EQ(_register(client, "ep=named"), TORPOR_COAP_FORBIDDEN);
    client.principal = "bob";
    CHECK_EQ(_register(client, "ep=named"), TORPOR_COAP_FORBIDDEN);
    client.endpoint = _peer(2).endpoint;
    client.principal = "alice";
    CHECK_EQ(_register(client, "ep=named"), TORPOR_COAP_CREATED);
    client.principal = TORPOR_OPERATOR;
    CHECK_EQ(_register(client, "ep=named"), TORPOR_COAP_CREATED);
}

static torpor_coap_t _ping;

static void _note_sent(void *context, const torpor_endpoint_t *to, void *link,
                       const torpor_coap_t *message)
{
    (void)context;
    (void)to;
    (void)link;
    *(message->reply ? &_response : &_ping) = *message;
}

/* Registers by plain UDP; returns the code of the answer, which is 0 for none. */
static uint8_t _claim(uint8_t number, const char *query)
{
    torpor_broker_peer_t peer = _peer(number);
    torpor_coap_t request = _request(TORPOR_COAP_POST, "rd", query);

    _stage->broker_config.notify = _note_sent;
    _response.code = TORPOR_COAP_EMPTY;
    torpor_broker_receive(&_stage->broker, &peer, &request, _now());
    return _response.code;
}

TEST(a_name_goes_to_another_address_only_if_its_owner_answers_no_ping)
{
    const torpor_endpoint_t owner = _peer(1).endpoint;

    _start_directory(0);
    CHECK_EQ(_claim(1, "ep=lamp"), TORPOR_COAP_CREATED);
    CHECK_EQ(_claim(2, "ep=lamp"), TORPOR_COAP_EMPTY);
    torpor_coap_set_header(&_ping, TORPOR_COAP_RST, _ping.id);
    CHECK(torpor_rd_response(&_rd, &owner, &_ping, _now()));
    _stage->now += 10;
    CHECK_EQ(_claim(2, "ep=lamp"), TORPOR_COAP_FORBIDDEN);

    _stage->now += 100;
    CHECK_EQ(_claim(2, "ep=lamp"), TORPOR_COAP_EMPTY);
    _stage->now += 4;
    CHECK_EQ(_claim(2, "ep=lamp"), TORPOR_COAP_EMPTY);
    _stage->now++;
    CHECK_EQ(_claim(2, "ep=lamp"), TORPOR_COAP_CREATED);
    CHECK(_sees(_peer(3), "base=coap://[2001::2]") && !_sees(_peer(3), "base=coap://[2001::1]"));
}

TEST(taking_over_names_does_not_pass_the_share_of_an_address)
{
    _start_directory(0);
    CHECK(_claim(1, "ep=a") && _claim(1, "ep=b") && _claim(2, "ep=c") && !_claim(1, "ep=c"));
    _stage->now += 5;
    CHECK_EQ(_claim(1, "ep=c"), TORPOR_COAP_FORBIDDEN);
}

TEST(a_link_local_endpoint_shows_only_on_its_link)
{
    torpor_broker_peer_t neighbour = { .endpoint = { { 0xfe, 0x80, [15] = 1 }, 5683, 7 } };

    _start_directory(0);
    CHECK_EQ(_register(neighbour, "ep=near"), TORPOR_COAP_CREATED);
    CHECK(_sees(neighbour, "base=coap://[fe80::1]"));
    neighbour.endpoint.zone++;
    CHECK(!_sees(neighbour, "") && !_sees(_peer(1), ""));
}

TEST(a_silent_simple_registrant_gets_three_times_what_it_sent)
{
    _start_directory(0);
    CHECK_EQ(_send(_peer(1), _request(TORPOR_COAP_POST, ".well-known/rd", "ep=a")),
             TORPOR_COAP_CHANGED);
    for (unsigned i = 0; i < 60; i++, _stage->now++) {
        torpor_rd_poll(&_rd, _now());
    }
    CHECK(_fetched_bytes > 0);
    CHECK(_fetched_bytes + torpor_coap_size(&_response) <= 3 * _request_size);
    CHECK(!_sees(_peer(1), ""));
    CHECK_EQ(_send(_peer(2), _request(TORPOR_COAP_POST, ".well-known/rd", "ep=b")),
             TORPOR_COAP_CHANGED);
}

TEST(requests_like_those_of_cord_lc_get_whole_answers_without_echo)
{
    static const char *const paths[] = { "resourcedirectory/endpoint-lookup",
                                         "resourcedirectory/resource-lookup" };

    _start_directory(1);
    _send(_peer(1), _request(TORPOR_COAP_GET, ".well-known/core", "rt=core.rd-lookup-*"));
    CHECK_EQ(torpor_coap_get_uint(&_response, TORPOR_COAP_BLOCK2), TORPOR_COAP_ABSENT);
    for (unsigned i = 0; i < 2; i++) {
        torpor_coap_t request = _request(TORPOR_COAP_GET, paths[i], "count=1&page=0");
        torpor_coap_add_uint(&request, TORPOR_COAP_ACCEPT, TORPOR_FORMAT_LINKS);
        CHECK_EQ(_send(_peer(1), request), TORPOR_COAP_CONTENT);
        CHECK(_response.payload.len > 0);
        CHECK_EQ(torpor_coap_get_uint(&_response, TORPOR_COAP_BLOCK2), TORPOR_COAP_ABSENT);
    }
}

TEST(paging_reads_each_record_a_few_times_and_a_name_reads_one)
{
    torpor_broker_peer_t client = _peer(1);
    char query[64] = "ep=";

    _start_directory(STAGE_TOPICS);
    client.proven = true;
    torpor_identity_text(query + strlen(query), _stage->slots[STAGE_TOPICS - 1].identity);
    _send(client, _request(TORPOR_COAP_GET, "rd-lookup/res", query));
    CHECK_EQ(_reads, 1);
    for (unsigned page = 0; page <= STAGE_TOPICS; page++) {
        snprintf(query, sizeof(query), "rt=torpor.key&count=1&page=%u", page);
        _send(client, _request(TORPOR_COAP_GET, "rd-lookup/res", query));
        CHECK_EQ(_response.payload.len > 0, page < STAGE_TOPICS);
    }
    CHECK(_reads <= 2 * STAGE_TOPICS + 1);
}

TEST(strangers_cannot_keep_the_storage_busy)
{
    _start_directory(5);
    _config.read_rate = 1;
    CHECK_EQ(_send(_peer(1), _request(TORPOR_COAP_GET, "rd-lookup/res", "rt=a")),
             TORPOR_COAP_CONTENT);
    CHECK_EQ(_send(_peer(2), _request(TORPOR_COAP_GET, "rd-lookup/res", "rt=b")),
             TORPOR_COAP_TOO_MANY_REQUESTS);
    CHECK(_sees(_peer(3), "rt=torpor.key"));
    _stage->now++;
    CHECK_EQ(_send(_peer(2), _request(TORPOR_COAP_GET, "rd-lookup/res", "rt=b")),
             TORPOR_COAP_CONTENT);
}

/* Plays a directory for some seconds, and returns the registrations that it got. */
static unsigned _play_directory(torpor_registrar_t *registrar, unsigned seconds, bool forgetful)
{
    unsigned registrations = 0;
    torpor_coap_t request;
    torpor_coap_t response;

    for (; seconds > 0; seconds--, _stage->now++) {
        while (torpor_registrar_next(registrar, &request, _now()) == 0) {
            bool post = request.code == TORPOR_COAP_POST;

            torpor_coap_init(&response, post ? TORPOR_COAP_CREATED : TORPOR_COAP_CONTENT, false);
            if (torpor_coap_query(&request, "rt").data) {
                response.payload = torpor_text("</r>;rt=core.rd,<coap://h/e>;rt=core.rd-lookup-ep");
            }
            else if (!post && !(forgetful && registrations == 0)) {
                response.payload = torpor_text("</r/1>");
            }
            registrations += post;
            torpor_registrar_answer(registrar, &response, _now());
        }
    }
    return registrations;
}

TEST(the_registrar_refreshes_at_half_the_lifetime_and_after_a_restart)
{
    static torpor_registrar_entry_t entries[STAGE_TOPICS];
    static torpor_registrar_t registrar = { .entries = entries,
                                            .base = "coap://b",
                                            .lifetime = 3600 };

    _start_directory(3);
    registrar.broker = &_stage->broker;
    CHECK_EQ(_play_directory(&registrar, 1790, false), 3);
    CHECK_EQ(_play_directory(&registrar, 60, false), 3);
    CHECK_EQ(_play_directory(&registrar, 35, true), 3);
    CHECK_EQ(_play_directory(&registrar, 1700, false), 0);
}

TEST(addresses_are_written_as_rfc_5952_says)
{
    static const struct {
        torpor_endpoint_t endpoint;
        const char *uri;
    } cases[] = {
        { { { 0 }, 5683, 0 }, "coap://[::]" },
        { { { [1] = 1 }, 1, 0 }, "coap://[1::]:1" },
        { { { [1] = 1, [7] = 2, [15] = 3 }, 5683, 0 }, "coap://[1:0:0:2::3]" },
        { { { [1] = 1, [7] = 2, [13] = 3, [15] = 4 }, 5683, 0 }, "coap://[1::2:0:0:3:4]" },
        { { { [10] = 0xff, 0xff, 192, 0, 2, 1 }, 5684, 0 }, "coap://192.0.2.1:5684" },
    };
    char base[TORPOR_RD_BASE_SIZE];

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        torpor_rd_base_of(base, "coap", &cases[i].endpoint);
        CHECK_BYTES(base, cases[i].uri, strlen(cases[i].uri) + 1);
    }
}
