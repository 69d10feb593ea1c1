#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "stage.h"
#include "support/check.h"

#define FLASH_SIZE 65536

static const torpor_field_t _field = { "temperature", "Cel" };
static const torpor_topic_t _topics[] = { { "climate", &_field, 1 }, { "door", &_field, 1 } };
static const torpor_broker_peer_t _proven = { .endpoint = { { 0x20, 0x01, [15] = 1 }, 1, 0 },
                                              .proven = true };
static const torpor_broker_peer_t _remote = { .endpoint = { { 0x20, 0x01, [15] = 2 }, 2, 0 } };

static torpor_now_t _now(const stage_t *stage)
{
    return (torpor_now_t){ .ms = (uint64_t)stage->now * 1000 };
}

static void _open_flash(stage_flash_t *flash)
{
    if (!flash->chip) {
        flash->chip = emulated_flash_new(&EMULATED_NRF52, FLASH_SIZE, 1);
    }
    CHECK_EQ(torpor_store_open(&flash->store, &flash->chip->flash), 0);
}

static int _sensor_exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    stage_t *stage = context;
    torpor_coap_t ignored;
    bool answered = torpor_broker_handle(&stage->broker, &_proven, request,
                                         response ? response : &ignored, _now(stage));

    return answered || !response ? 0 : -ETIMEDOUT;
}

static int _subscriber_exchange(void *context, const torpor_coap_t *request,
                                torpor_coap_t *response)
{
    stage_t *stage = context;

    stage->requests++;
    stage->echoes += torpor_coap_get(request, TORPOR_COAP_ECHO, 0).len > 0;
    stage->later_blocks += torpor_coap_get_uint(request, TORPOR_COAP_BLOCK2) >> 4 > 0;
    if (stage->down) {
        return -ETIMEDOUT;
    }
    CHECK(torpor_broker_handle(&stage->broker, &_remote, request, response, _now(stage)));
    if (torpor_coap_get_uint(response, TORPOR_COAP_OBSERVE) != TORPOR_COAP_ABSENT) {
        stage->notification = *response;
    }
    if (stage->lie) {
        stage->lie(stage, request, response);
    }
    return 0;
}

static void _notify(void *context, const torpor_endpoint_t *to, void *link,
                    const torpor_coap_t *message)
{
    stage_t *stage = context;

    (void)to;
    (void)link;
    if (!stage->muted &&
        torpor_subscriber_notified(&stage->subscriber, message, stage->now, stage->time)) {
        stage->notification = *message;
    }
}

static void _deliver(void *context, const torpor_delivery_t *delivery)
{
    stage_t *stage = context;
    const torpor_record_t *record = delivery->record;

    CHECK(stage->value_count < STAGE_LOG);
    CHECK(torpor_bytes_equal(record->name, _field.name, strlen(_field.name)));
    CHECK(torpor_bytes_equal(record->unit, _field.unit, strlen(_field.unit)));
    stage->values[stage->value_count++] = (stage_value_t){
        record->counter, record->value.mantissa, record->value.exponent,
        delivery->trust, delivery->age_known,    delivery->age,
    };
}

static void _refuse(void *context, const torpor_subscription_t *subscription, torpor_refusal_t why)
{
    CHECK(subscription->name[0] && torpor_refusal_text(why));
    ((stage_t *)context)->refusals[why]++;
}

void stage_restart_broker(stage_t *stage, bool blank)
{
    _open_flash(&stage->broker_flash);
    if (blank) {
        CHECK_EQ(torpor_store_format(&stage->broker_flash.store, &stage->broker_flash.chip->flash),
                 0);
    }
    memset(stage->slots, 0, sizeof(stage->slots));
    memset(stage->observers, 0, sizeof(stage->observers));
    stage->broker_config = (torpor_broker_config_t){
        .storage = torpor_broker_flash_storage(&stage->broker_flash.store),
        .rng = &stage->rng,
        .slots = stage->slots,
        .slot_count = STAGE_TOPICS,
        .observers = stage->observers,
        .observer_count = STAGE_TOPICS,
        .admit_any = true,
        .notify = _notify,
        .context = stage,
    };
    CHECK_EQ(torpor_broker_open(&stage->broker, &stage->broker_config, _now(stage)), 0);
}

int stage_restart_subscriber(stage_t *stage)
{
    _open_flash(&stage->flash);
    stage->config.nonce[0]++;
    return torpor_subscriber_open(&stage->subscriber, &stage->config, stage->now);
}

stage_t *stage_start(void)
{
    static stage_t stage;

    torpor_rng_init(&stage.rng, "stage", 5);
    stage.now = 1000;
    stage.config = (torpor_subscriber_config_t){
        .client = { _subscriber_exchange, &stage },
        .subscriptions = stage.subscriptions,
        .subscription_count = STAGE_TOPICS,
        .refresh = STAGE_REFRESH,
        .store = &stage.flash.store,
        .deliver = _deliver,
        .refuse = _refuse,
        .context = &stage,
    };
    stage_restart_broker(&stage, false);
    CHECK_EQ(stage_restart_subscriber(&stage), 0);
    return &stage;
}

stage_sensor_t *stage_add_sensor(stage_t *stage, torpor_curve_t curve)
{
    stage_sensor_t *sensor = &stage->sensors[stage->sensor_count++];

    sensor->stage = stage;
    sensor->config = (torpor_sensor_config_t){
        .store = &sensor->flash.store,
        .rng = &stage->rng,
        .client = { _sensor_exchange, stage },
        .topics = _topics,
        .topic_count = 2,
        .buf = sensor->buf,
        .size = sizeof(sensor->buf),
        .confirm_every = 1,
        .curve = curve,
    };
    stage_open_sensor(sensor);
    return sensor;
}

void stage_open_sensor(stage_sensor_t *sensor)
{
    _open_flash(&sensor->flash);
    _open_flash(&sensor->backlog);
    CHECK_EQ(torpor_sensor_open(&sensor->sensor, &sensor->config), 0);
}

int stage_publish(stage_sensor_t *sensor, unsigned topic, int64_t mantissa, uint64_t time)
{
    stage_t *stage = sensor->stage;
    torpor_value_t value = { .mantissa = mantissa, .exponent = -2 };
    int result = torpor_sensor_publish(&sensor->sensor, topic, &value, stage->now, time);

    stage->now++;
    torpor_broker_poll(&stage->broker, _now(stage));
    return result;
}

uint32_t stage_run(stage_t *stage, uint32_t seconds)
{
    stage->now += seconds;
    torpor_broker_poll(&stage->broker, _now(stage));
    return torpor_subscriber_poll(&stage->subscriber, stage->now, stage->time);
}

stage_object_t stage_get(stage_sensor_t *sensor, const char *kind, const char *end)
{
    char identity[TORPOR_IDENTITY_HEX + 1];
    char path[128];
    torpor_coap_t request;
    torpor_coap_t response;
    stage_object_t object = { 0 };

    torpor_identity_text(identity, sensor->sensor.identity);
    CHECK(snprintf(path, sizeof(path), "ps/%s/%s/%s", kind, identity, end) > 0);
    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, path);
    CHECK_EQ(_sensor_exchange(sensor->stage, &request, &response), 0);
    CHECK_EQ(response.code, TORPOR_COAP_CONTENT);
    object.len = response.payload.len;
    memcpy(object.data, response.payload.data, object.len);
    return object;
}

bool stage_notify(stage_t *stage, const stage_object_t *object)
{
    torpor_coap_t message = stage->notification;

    message.option_count = 0;
    message.payload = (torpor_bytes_t){ object->data, object->len };
    bool wanted = torpor_subscriber_notified(&stage->subscriber, &message, stage->now, stage->time);
    stage_run(stage, 0);
    return wanted;
}

unsigned stage_complaints(const stage_t *stage)
{
    unsigned count = 0;

    for (unsigned why = TORPOR_REFUSED_REPLAYED; why <= TORPOR_REFUSED_PRIVATE; why++) {
        count += stage->refusals[why];
    }
    return count;
}
