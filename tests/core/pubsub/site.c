#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/pubsub/site.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/linux/system.h"
#include "torpor/sensor/provision.h"

#define SMALLEST_BROKER_BLOCK 512
#define TRANSMISSIONS         3
#define HISTORY               100000
#define TALLY_MAX             1024
#define KIB                   ((size_t)1024)

static const torpor_field_t temp[] = { { "temp", "Cel" } };
static const torpor_field_t air[] = { { "pressure", "Pa" }, { "wind", NULL } };
static const torpor_topic_t topics[] = { { "temp", temp, 1 }, { "air", air, 2 } };

static torpor_now_t now(const site_t *site)
{
    return (torpor_now_t){ (uint64_t)site->seconds * 1000, SITE_EPOCH + (uint64_t)site->seconds };
}

static void report(void *context, const uint8_t *identity, const char *what, bool error)
{
    (void)identity;
    (void)error;
    ((site_t *)context)->registrations += strcmp(what, "registered") == 0;
    ((site_t *)context)->forks += strstr(what, "fork") == what;
}

static void notify(void *context, const torpor_endpoint_t *to, void *link,
                   const torpor_coap_t *message)
{
    (void)to;
    (void)link;
    (void)message;
    ((site_t *)context)->notifications++;
}

void site_reboot_broker(site_t *site)
{
    if (site->flash) {
        emulated_flash_power_on(site->flash);
        CHECK_EQ(torpor_store_open(&site->store, &site->flash->flash), 0);
        site->config.storage = torpor_broker_flash_storage(&site->store);
    }
    else {
        char *path = torpor_linux_path(site->folder, "db");
        if (site->database) {
            torpor_database_close(site->database);
        }
        site->database = torpor_database_open(path, SITE_SLOTS, HISTORY);
        site->config.storage = torpor_database_storage(site->database);
        free(path);
    }
    memset(site->slots, 0, sizeof(site->slots));
    memset(site->observers, 0, sizeof(site->observers));
    CHECK_EQ(torpor_broker_open(&site->broker, &site->config, now(site)), 0);
}

site_t *site_new(uint64_t seed, bool history)
{
    site_t *site = calloc(1, sizeof(*site));

    CHECK(site);
    site->seed = seed;
    torpor_rng_init(&site->rng, &seed, sizeof(seed));
    CHECK_EQ(torpor_key_generate(&site->controller, TORPOR_CURVE_25519, &site->rng), 0);
    site->config = (torpor_broker_config_t){
        .rng = &site->rng,
        .slots = site->slots,
        .slot_count = SITE_SLOTS,
        .observers = site->observers,
        .observer_count = sizeof(site->observers) / sizeof(*site->observers),
        .max_age = 3600,
        .max_skew = 300,
        .admit_any = true,
        .notify = notify,
        .report = report,
        .context = site,
    };
    if (history) {
        snprintf(site->folder, sizeof(site->folder), "/tmp/torpor-site-XXXXXX");
        CHECK(mkdtemp(site->folder));
    }
    else {
        site->flash = emulated_flash_new(&EMULATED_NRF52, 16 * KIB, seed);
    }
    site_reboot_broker(site);
    return site;
}

void site_free(site_t *site)
{
    if (site->flash) {
        emulated_flash_free(site->flash);
    }
    else {
        static const char *const files[] = { "db", "db-wal", "db-shm", "db-witness" };
        torpor_database_close(site->database);
        for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
            char *path = torpor_linux_path(site->folder, files[i]);
            unlink(path);
            free(path);
        }
        rmdir(site->folder);
    }
    free(site);
}

void site_pass(site_t *site, uint32_t seconds)
{
    site->seconds += seconds;
    torpor_broker_poll(&site->broker, now(site));
}

torpor_coap_t site_ask(site_t *site, torpor_coap_t *request, const char *prefix, const node_t *node,
                       const char *suffix)
{
    const torpor_broker_peer_t peer = { .proven = true };
    char identity[TORPOR_IDENTITY_HEX + 1];
    torpor_coap_t response;

    torpor_identity_text(identity, node->sensor.identity);
    torpor_coap_add_path(request, TORPOR_COAP_URI_PATH, prefix);
    torpor_coap_add_path(request, TORPOR_COAP_URI_PATH, identity);
    torpor_coap_add_path(request, TORPOR_COAP_URI_PATH, suffix);
    CHECK(torpor_broker_handle(&site->broker, &peer, request, &response, now(site)));
    request->option_count = 0;
    return response;
}

size_t site_sign_order(const torpor_key_t *key, const node_t *target, uint8_t counter,
                       const char *name, torpor_bytes_t argument, uint8_t buf[TORPOR_COMMAND_MAX])
{
    torpor_cose_header_t header = { .type = TORPOR_TYPE_COMMAND, .counter = counter };
    torpor_cbor_writer_t writer = torpor_cbor_writer(buf, TORPOR_COMMAND_MAX);
    size_t start = torpor_cose_begin(&writer, key->public_key.curve, &header);

    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 4);
    torpor_cbor_put_bytes(&writer, target->sensor.identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_int(&writer, INT64_MAX);
    torpor_cbor_put_text(&writer, name, strlen(name));
    torpor_cbor_put_raw(&writer, argument.data, argument.len);
    CHECK(torpor_cose_sign(&writer, start, key) > 0);
    return writer.len;
}

size_t site_sign_command(const torpor_key_t *key, const node_t *target, uint8_t counter,
                         uint8_t buf[TORPOR_COMMAND_MAX])
{
    uint8_t argument[2];
    torpor_cbor_writer_t writer = torpor_cbor_writer(argument, sizeof(argument));

    torpor_cbor_put_int(&writer, counter);
    return site_sign_order(key, target, counter, "count", (torpor_bytes_t){ argument, writer.len },
                           buf);
}

uint8_t site_command(site_t *site, const node_t *node, uint8_t counter)
{
    uint8_t buf[TORPOR_COMMAND_MAX];
    torpor_coap_t request;

    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    request.payload =
        (torpor_bytes_t){ buf, site_sign_command(&site->controller, node, counter, buf) };
    return site_ask(site, &request, "ps/cmd", node, "").code;
}

bool node_powered(const node_t *node)
{
    return !node->flash->off && !(node->backlog_flash && node->backlog_flash->off);
}

/* A cut in the backlog's flash takes the other flash with it. */
static const node_t *awake;

static bool may_write(torpor_flash_t *flash)
{
    return !((emulated_flash_t *)flash)->veto && (!awake || node_powered(awake));
}

static void share_power(emulated_flash_t *chip)
{
    static torpor_flash_ops_t ops;

    ops = *chip->flash.ops;
    ops.may_write = may_write;
    chip->flash.ops = &ops;
}

static bool lost(site_t *site)
{
    return site->down || seeded_below(&site->seed, 100) < site->loss_percent;
}

static int exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    node_t *node = context;
    site_t *site = node->site;

    CHECK(request->payload.len <= SMALLEST_BROKER_BLOCK);
    node->sent++;
    node->confirmable += request->confirmable;
    CHECK_EQ(request->confirmable, response != NULL);
    for (int sent = 0; sent < (response ? TRANSMISSIONS : 1) && node_powered(node); sent++) {
        torpor_coap_t answer;
        if (node->overhear) {
            node->overhear(node->overhear_context, request, sent == 0);
        }
        if (!lost(site) &&
            torpor_broker_handle(&site->broker, &node->peer, request, &answer, now(site)) &&
            !lost(site)) {
            CHECK(response);
            *response = answer;
            response->payload.data = memcpy(node->answer, answer.payload.data, answer.payload.len);
            return 0;
        }
    }
    return response ? -ETIMEDOUT : 0;
}

static torpor_command_result_t count(void *context, torpor_cbor_reader_t *argument)
{
    node_t *node = context;

    node->runs[torpor_cbor_get_uint(argument, SITE_COMMANDS - 1)] += node_powered(node);
    return TORPOR_COMMAND_DONE;
}

static int ratchet(void *context)
{
    ((node_t *)context)->ratchets++;
    return 0;
}

static int open_stores(node_t *node)
{
    emulated_flash_power_on(node->flash);
    int result = torpor_store_open(&node->store, &node->flash->flash);
    if (result == 0 && node->backlog_flash) {
        emulated_flash_power_on(node->backlog_flash);
        result = torpor_store_open(&node->backlog, &node->backlog_flash->flash);
    }
    return result;
}

int node_boot(node_t *node)
{
    int result = open_stores(node);
    return result < 0 ? result : torpor_sensor_open(&node->sensor, &node->config);
}

node_t *node_new(site_t *site, torpor_curve_t curve, uint16_t backlog)
{
    return node_new_on(&(node_board_t){ &EMULATED_NRF52, 16 * KIB, 32 * KIB }, site, curve,
                       backlog);
}

node_t *node_new_on(const node_board_t *board, site_t *site, torpor_curve_t curve, uint16_t backlog)
{
    static const torpor_command_t commands[] = { { "count", count } };
    node_t *node = calloc(1, sizeof(*node));
    uint8_t key[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(key, sizeof(key));

    CHECK(node);
    node->site = site;
    node->peer.endpoint.port = (uint16_t)seeded_next(&site->seed);
    node->flash = emulated_flash_new(board->geometry, board->store_size, seeded_next(&site->seed));
    if (backlog > 0) {
        share_power(node->flash);
        node->backlog_flash =
            emulated_flash_new(board->geometry, board->backlog_size, seeded_next(&site->seed));
    }
    node->config = (torpor_sensor_config_t){
        .store = &node->store,
        .rng = &site->rng,
        .client = { exchange, node },
        .topics = topics,
        .topic_count = 2,
        .buf = node->buf,
        .size = sizeof(node->buf),
        .interval = 600,
        .confirm_every = 10,
        .curve = curve,
        .backlog = backlog > 0 ? &node->backlog : NULL,
        .backlog_capacity = backlog,
        .commands = commands,
        .command_count = 1,
        .ratchet = ratchet,
        .context = node,
    };
    CHECK_EQ(open_stores(node), 0);
    torpor_public_key_put(&writer, &site->controller.public_key);
    CHECK_EQ(torpor_provision_controller(&node->store, (torpor_bytes_t){ key, writer.len }), 0);
    CHECK_EQ(node_boot(node), 0);
    return node;
}

void node_free(node_t *node)
{
    emulated_flash_free(node->flash);
    if (node->backlog_flash) {
        emulated_flash_free(node->backlog_flash);
    }
    free(node);
}

int node_publish(node_t *node, unsigned topic, int64_t value)
{
    const torpor_value_t values[] = { { .mantissa = value, .exponent = -1 }, { .missing = true } };

    awake = node;
    int result =
        torpor_sensor_publish(&node->sensor, topic, values,
                              node->site->seconds + node->clock_offset, now(node->site).time);
    awake = NULL;
    return result;
}

void site_visit_skipped(const torpor_cose_t *batch, void (*visit)(void *context, uint64_t number),
                        void *context)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(batch->payload.data, batch->payload.len);

    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    torpor_cbor_skip(&reader);
    torpor_cbor_skip(&reader);
    for (uint64_t left = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) / 2; left > 0; left--) {
        uint64_t number = batch->header.counter - torpor_cbor_get_uint(&reader, UINT64_MAX);
        for (uint64_t count = torpor_cbor_get_uint(&reader, UINT16_MAX); count > 0; count--) {
            visit(context, number++);
        }
    }
    CHECK(!reader.failed);
}

static void keep_value(void *context, const torpor_record_t *record)
{
    *(int64_t *)context = record->value.mantissa;
}

int64_t node_served(node_t *node)
{
    torpor_coap_t request;
    torpor_cose_t cose;
    int64_t value = -1;

    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    torpor_coap_t response = site_ask(node->site, &request, "ps/data", node, "temp");
    if (response.code == TORPOR_COAP_CONTENT) {
        CHECK_EQ(torpor_cose_parse(&cose, response.payload), 0);
        CHECK_EQ(torpor_reading_visit(&cose, keep_value, &value), 0);
    }
    return value;
}

typedef struct {
    uint64_t previous;
    unsigned readings;
    unsigned copies;
    bool stored[TALLY_MAX];
} tally_t;

static void tally_value(void *context, const torpor_record_t *record)
{
    tally_t *tally = context;

    CHECK(record->counter < TALLY_MAX);
    if (record->counter != tally->previous) {
        *(tally->stored[record->counter] ? &tally->copies : &tally->readings) += 1;
        tally->stored[record->counter] = true;
        tally->previous = record->counter;
    }
}

static bool tally_object(void *context, const torpor_publication_t *publication)
{
    torpor_cose_t cose;

    ((tally_t *)context)->previous = 0;
    CHECK_EQ(torpor_cose_parse(&cose, publication->object), 0);
    CHECK_EQ(torpor_reading_visit(&cose, tally_value, context), 0);
    return true;
}

unsigned node_stored(const node_t *node, unsigned *copies)
{
    const torpor_broker_storage_t *storage = &node->site->config.storage;
    const torpor_publication_t all = { .slot = TORPOR_BROKER_ANY_SLOT };
    tally_t tally = { 0 };

    site_pass(node->site, 1);
    CHECK_EQ(storage->history(storage->context, &all, tally_object, &tally), 0);
    if (copies) {
        *copies = tally.copies;
    }
    return tally.readings;
}
