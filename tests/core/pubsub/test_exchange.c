/* CoAP's message layer on a driven clock: a client's exchange, and the broker's notifications. */

#include <errno.h>
#include <string.h>

#include "core/subscriber/stage.h"
#include "support/check.h"

#define WRAPS_SOON (UINT32_MAX - 3000)
#define SENT_MAX   256

static torpor_broker_peer_t _peer = { .endpoint = { { 0x20, 0x01, [15] = 9 }, 9, 0 },
                                      .proven = true };
static stage_t *_stage;
static stage_sensor_t *_sensor;
static torpor_coap_t _sent[SENT_MAX];
static unsigned _sent_count;

static torpor_coap_t _message(uint8_t type, uint16_t id, uint8_t code, const char *token)
{
    torpor_coap_t message = { .code = code, .token_len = (uint8_t)strlen(token) };

    torpor_coap_set_header(&message, type, id);
    memcpy(message.token, token, message.token_len);
    return message;
}

TEST(waits_double_until_the_retransmissions_are_spent)
{
    torpor_coap_pending_t pending = { 0 };
    uint32_t now = WRAPS_SOON;

    torpor_coap_pending_start(&pending, 2, 2500, now);
    for (int32_t wait = 2500; wait <= 10000; wait *= 2) {
        CHECK_EQ(torpor_coap_pending_poll(&pending, now), wait);
        now += (uint32_t)wait;
        CHECK_EQ(torpor_coap_pending_poll(&pending, now - 1), 1);
        CHECK_EQ(torpor_coap_pending_poll(&pending, now), wait < 10000 ? 0 : -ETIMEDOUT);
    }
}

TEST(only_the_right_id_and_token_end_an_exchange)
{
    const torpor_coap_t request = _message(TORPOR_COAP_CON, 7, TORPOR_COAP_GET, "t");
    const struct {
        torpor_coap_t message;
        int result;
    } cases[] = {
        { _message(TORPOR_COAP_ACK, 7, TORPOR_COAP_CONTENT, "t"), 0 },
        { _message(TORPOR_COAP_NON, 1, TORPOR_COAP_NOT_FOUND, "t"), 0 },
        { _message(TORPOR_COAP_ACK, 6, TORPOR_COAP_CONTENT, "t"), -EINPROGRESS },
        { _message(TORPOR_COAP_CON, 7, TORPOR_COAP_CONTENT, "tt"), -EINPROGRESS },
        { _message(TORPOR_COAP_CON, 7, TORPOR_COAP_GET, "t"), -EINPROGRESS },
        { _message(TORPOR_COAP_RST, 6, TORPOR_COAP_EMPTY, ""), -EINPROGRESS },
        { _message(TORPOR_COAP_RST, 7, TORPOR_COAP_EMPTY, ""), -ECONNREFUSED },
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        torpor_coap_pending_t pending = { .id = 7 };
        CHECK_EQ(torpor_coap_pending_take(&pending, &request, &cases[i].message, 0),
                 cases[i].result);
        CHECK(!pending.acknowledged);
    }
}

TEST(an_empty_acknowledgement_stops_retransmission_and_extends_the_wait_once)
{
    const torpor_coap_t request = _message(TORPOR_COAP_CON, 7, TORPOR_COAP_GET, "");
    const torpor_coap_t empty = _message(TORPOR_COAP_ACK, 7, TORPOR_COAP_EMPTY, "");
    torpor_coap_pending_t pending = { .id = 7 };

    torpor_coap_pending_start(&pending, 4, 2000, 0);
    CHECK_EQ(torpor_coap_pending_take(&pending, &request, &empty, 10000), -EINPROGRESS);
    CHECK_EQ(torpor_coap_pending_take(&pending, &request, &empty, 20000), -EINPROGRESS);
    CHECK_EQ(torpor_coap_pending_poll(&pending, 2000), 8000);
    CHECK_EQ(torpor_coap_pending_poll(&pending, 10000), -ETIMEDOUT);
}

static void _note(void *context, const torpor_endpoint_t *to, void *link,
                  const torpor_coap_t *message)
{
    (void)context;
    (void)link;
    CHECK(to->port == _peer.endpoint.port && _sent_count < SENT_MAX);
    _sent[_sent_count++] = *message;
}

static const torpor_coap_t *_last(void)
{
    return &_sent[_sent_count - 1];
}

static torpor_now_t _now(void)
{
    return (torpor_now_t){ .ms = (uint64_t)_stage->now * 1000 };
}

static void _receive(torpor_coap_t message)
{
    torpor_broker_receive(&_stage->broker, &_peer, &message, _now());
}

/* Returns how many messages the broker sends in that time. */
static unsigned _pass(unsigned seconds)
{
    unsigned before = _sent_count;

    while (seconds-- > 0) {
        _stage->now++;
        torpor_broker_poll(&_stage->broker, _now());
    }
    return _sent_count - before;
}

static unsigned _publish(void)
{
    unsigned before = _sent_count;

    CHECK(stage_publish(_sensor, 0, 1, 0) >= 0);
    _pass(1);
    return _sent_count - before;
}

static torpor_coap_t _start(void)
{
    static uint8_t shelf[2048];
    static char identity[TORPOR_IDENTITY_HEX + 1];
    torpor_coap_t request = _message(TORPOR_COAP_CON, 7, TORPOR_COAP_GET, "t");

    _stage = stage_start();
    _sensor = stage_add_sensor(_stage, TORPOR_CURVE_25519);
    _stage->broker_config.notify = _note;
    _stage->broker_config.shelf = shelf;
    _stage->broker_config.shelf_size = sizeof(shelf);
    memset(_stage->slots, 0, sizeof(_stage->slots));
    CHECK_EQ(torpor_broker_open(&_stage->broker, &_stage->broker_config, _now()), 0);
    _peer.proven = true;
    _sent_count = 0;
    _publish();
    torpor_identity_text(identity, _sensor->sensor.identity);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, "ps/data");
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, identity);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, "climate");
    torpor_coap_add_uint(&request, TORPOR_COAP_OBSERVE, 0);
    return request;
}

TEST(each_kind_of_message_gets_its_kind_of_reply)
{
    torpor_coap_t request = _start();

    _receive(request);
    CHECK(_last()->reply == TORPOR_COAP_ACK && _last()->id == 7 && _last()->token[0] == 't');
    _receive(_message(TORPOR_COAP_NON, 8, TORPOR_COAP_GET, ""));
    CHECK(torpor_coap_type(_last()) == TORPOR_COAP_NON && _last()->code == TORPOR_COAP_NOT_FOUND);
    _receive(_message(TORPOR_COAP_CON, 9, TORPOR_COAP_EMPTY, ""));
    CHECK(_last()->reply == TORPOR_COAP_RST && _last()->id == 9);
    torpor_coap_add_uint(&request, TORPOR_COAP_NO_RESPONSE, TORPOR_COAP_NO_RESPONSE_ALL);
    _receive(request);
    CHECK(_last()->reply == TORPOR_COAP_ACK && torpor_coap_size(_last()) == 4);
    request.confirmable = false;
    _receive(request);
    _receive(_message(TORPOR_COAP_ACK, 9, TORPOR_COAP_EMPTY, ""));
    CHECK_EQ(_sent_count, 4);
}

TEST(a_silent_observer_is_asked_five_times_and_dropped)
{
    _receive(_start());
    CHECK_EQ(_pass(CONFIG_TORPOR_BROKER_OBSERVER_CHECK + 100), 5);
    CHECK(_sent[1].confirmable && _last()->confirmable && _last()->code == TORPOR_COAP_CONTENT);
    CHECK_EQ(_publish(), 0);
}

TEST(an_acknowledgement_counts_though_newer_notifications_overtook_it)
{
    _receive(_start());
    CHECK_EQ(_pass(CONFIG_TORPOR_BROKER_OBSERVER_CHECK + 14), 3);
    uint16_t check = _last()->id;
    CHECK_EQ(_publish(), 1);
    CHECK(!_last()->confirmable && _last()->id != check);
    _receive(_message(TORPOR_COAP_ACK, check, TORPOR_COAP_EMPTY, ""));
    CHECK_EQ(_pass(100), 0);
    CHECK_EQ(_publish(), 1);
}

TEST(a_reset_ends_an_observation_only_with_the_right_id)
{
    _receive(_start());
    CHECK_EQ(_publish(), 1);
    _receive(_message(TORPOR_COAP_RST, _last()->id + 1, TORPOR_COAP_EMPTY, ""));
    CHECK_EQ(_publish(), 1);
    _receive(_message(TORPOR_COAP_RST, _last()->id, TORPOR_COAP_EMPTY, ""));
    CHECK_EQ(_publish(), 0);
}

TEST(a_reset_that_newer_notifications_crossed_brings_the_check_forward)
{
    _receive(_start());
    _publish();
    uint16_t first = _last()->id;
    _publish();
    _receive(_message(TORPOR_COAP_RST, first, TORPOR_COAP_EMPTY, ""));
    CHECK(_pass(1) == 1 && _last()->confirmable);
}

static void _answer_ping(uint16_t error)
{
    CHECK(_last()->confirmable && torpor_coap_size(_last()) == 4);
    _receive(_message(TORPOR_COAP_RST, _last()->id ^ error, TORPOR_COAP_EMPTY, ""));
}

TEST(two_answered_pings_verify_an_address_and_release_its_request)
{
    torpor_coap_t request = _start();

    _peer.proven = false;
    _receive(request);
    uint16_t first = _last()->id;
    _answer_ping(0);
    _receive(_message(TORPOR_COAP_RST, first, TORPOR_COAP_EMPTY, ""));
    CHECK_EQ(_pass(1), 1);
    _answer_ping(0);
    CHECK(_last()->reply == TORPOR_COAP_ACK && _last()->id == 7 &&
          _last()->code == TORPOR_COAP_CONTENT);
    CHECK_EQ(_publish(), 1);
}

TEST(one_wrong_guess_ends_a_proof)
{
    torpor_coap_t request = _start();

    _peer.proven = false;
    for (unsigned right = 0; right < 2; right++) {
        _receive(request);
        if (right) {
            _answer_ping(0);
        }
        unsigned before = _sent_count;
        _answer_ping(0x100);
        _answer_ping(0);
        CHECK_EQ(_sent_count - before + _pass(20) + _publish(), 0);
    }
}

TEST(an_address_that_stays_silent_gets_at_most_three_times_what_it_sent)
{
    torpor_coap_t shortest = _message(TORPOR_COAP_CON, 7, TORPOR_COAP_GET, "");
    size_t received = 0;

    _start();
    torpor_coap_add_path(&shortest, TORPOR_COAP_URI_PATH, "ps");
    _peer.proven = false;
    for (unsigned asked = 1, counted = 0; asked <= 12; asked++) {
        _receive(shortest);
        _pass(12 - asked);
        while (counted < _sent_count) {
            received += torpor_coap_size(&_sent[counted++]);
        }
        CHECK(received > 0 && received <= 3 * asked * torpor_coap_size(&shortest));
    }
}

TEST(an_answer_is_repeated_only_to_the_same_request_of_the_same_peer)
{
    torpor_coap_t request = _start();

    request.code = TORPOR_COAP_DELETE;
    _peer.principal = TORPOR_OPERATOR;
    _receive(request);
    _publish();
    _receive(request);
    CHECK_EQ(_last()->code, TORPOR_COAP_DELETED);
    CHECK(stage_get(_sensor, "data", "climate").len > 0);
    _peer.principal = NULL;
    _receive(request);
    CHECK_EQ(_last()->code, TORPOR_COAP_UNAUTHORIZED);
    _peer.principal = TORPOR_OPERATOR;
    _pass(250);
    CHECK_EQ(_stage->broker.answers.len, 0);
    _receive(request);
    request.code = TORPOR_COAP_GET;
    _receive(request);
    CHECK_EQ(_last()->code, TORPOR_COAP_NOT_FOUND);
}
