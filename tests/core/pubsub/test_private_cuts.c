/* Private topics through power cuts: no key and nonce come twice, and old keys leave the flash. */

#include <errno.h>
#include <string.h>

#include "core/pubsub/private_site.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/sensor/provision.h"

#define USES_MAX    4096
#define STEPS       700
#define NUMBER_SIZE 9
#define NONCE_AT    9 /* in an encrypted answer */

/* One encryption, as an eavesdropper who is told the key would note it */
typedef struct {
    uint8_t key[16];
    uint64_t nonce;
    uint8_t digest[16];
} use_t;

enum {
    COMPACT,
    BATCH,
    ANSWER,
    KINDS
};

static node_t *node;
static use_t uses[USES_MAX];
static unsigned use_count;
static unsigned heard[KINDS];
static unsigned repeats;
static int64_t published;

/* The same bytes again are a retransmission, and give nothing away. */
static void note_use(unsigned kind, const uint8_t *key, uint64_t nonce, torpor_bytes_t ciphertext)
{
    use_t use = { .nonce = nonce };

    memcpy(use.key, key, sizeof(use.key));
    torpor_fingerprint(use.digest, sizeof(use.digest), ciphertext.data, ciphertext.len);
    for (unsigned i = 0; i < use_count; i++) {
        repeats += uses[i].nonce == nonce && memcmp(uses[i].key, key, sizeof(use.key)) == 0 &&
                   memcmp(uses[i].digest, use.digest, sizeof(use.digest)) != 0;
    }
    CHECK(use_count < USES_MAX);
    uses[use_count++] = use;
    heard[kind]++;
}

/* Encrypting the value again proves that these are the key and the nonce that were used. */
static void hear_compact(torpor_bytes_t body)
{
    torpor_topic_key_t key = owner_topic_key(&node->sensor, "temp");
    uint8_t buf[64];
    uint8_t again[NUMBER_SIZE];
    torpor_cbor_writer_t clear = torpor_cbor_writer(buf, sizeof(buf));
    torpor_cbor_writer_t writer = torpor_cbor_writer(again, sizeof(again));
    torpor_template_t form;

    torpor_template_put(&clear, &node->config.topics[0]);
    torpor_values_put(&clear, &(torpor_value_t){ .mantissa = published, .exponent = -1 }, 1, 0);
    torpor_cbor_reader_t reader = torpor_cbor_reader(buf, clear.len);
    torpor_template_get(&reader, &form);
    CHECK_EQ(torpor_private_encrypt(&writer, &form, (torpor_bytes_t){ reader.next, reader.left },
                                    &key, node->sensor.last),
             0);
    CHECK_BYTES(body.data, again, sizeof(again));
    note_use(COMPACT, key.secret, node->sensor.last, (torpor_bytes_t){ again, sizeof(again) });
}

static void hear_receipt(const torpor_cose_t *cose)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose->payload.data, cose->payload.len);

    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    torpor_cbor_skip(&reader);
    torpor_cbor_skip(&reader);
    if (torpor_cbor_peek(&reader) == TORPOR_CBOR_ARRAY) {
        torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
        torpor_cbor_skip(&reader);
        owner_record_t record = owner_record(&node->sensor);
        note_use(ANSWER, record.answer, torpor_be_get(reader.next + NONCE_AT + 9, 4),
                 (torpor_bytes_t){ reader.next, reader.left });
    }
}

static void overhear(void *context, const torpor_coap_t *request, bool first)
{
    (void)context;
    if (!first || request->code != TORPOR_COAP_PUT) {
        return;
    }
    uint8_t flags = request->payload.data[0];
    torpor_bytes_t body = { request->payload.data + TORPOR_ENVELOPE_SIZE,
                            request->payload.len - TORPOR_ENVELOPE_SIZE };
    torpor_private_t reading;
    torpor_cose_t cose;

    if (flags != TORPOR_ENVELOPE_OBJECT) {
        CHECK_EQ(flags, TORPOR_ENVELOPE_PRIVATE);
        hear_compact(body);
        return;
    }
    CHECK_EQ(torpor_cose_parse(&cose, body), 0);
    if (cose.header.type == TORPOR_TYPE_RECEIPT) {
        hear_receipt(&cose);
        return;
    }
    torpor_topic_key_t key = owner_topic_key(&node->sensor, "temp");
    CHECK_EQ(torpor_private_parse(&reading, &cose), 0);
    CHECK_EQ(torpor_private_visit(&reading, key.secret, NULL, NULL), 0);
    note_use(BATCH, key.secret, cose.header.counter, reading.ciphertext);
}

static void start(bool history, uint16_t backlog)
{
    node = private_node_new(1, history, TORPOR_CURVE_25519, backlog);
    node->overhear = overhear;
    node->config.confirm_every = 2;
    use_count = 0;
}

static int publish(void)
{
    return node_publish(node, 0, ++published);
}

/* Boots after a cut or a reset, and gives the sensor what a reset has taken. */
static void recover(void)
{
    uint8_t key[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(key, sizeof(key));

    CHECK_EQ(node_boot(node), 0);
    if (!torpor_sensor_has_owner(&node->sensor)) {
        CHECK_EQ(publish(), -ENXIO);
        torpor_public_key_put(&writer, &node->site->controller.public_key);
        CHECK_EQ(torpor_provision_controller(&node->store, (torpor_bytes_t){ key, writer.len }), 0);
        CHECK_EQ(owner_provision(&node->sensor, 0), 0);
    }
}

static unsigned epoch(void)
{
    return torpor_be_get(owner_record(&node->sensor).epoch, 2);
}

TEST(no_key_and_nonce_repeat_through_cuts_rotations_rolls_owners_and_resets)
{
    uint64_t seed = 1;
    uint8_t commands = 0;
    unsigned cuts = 0;
    unsigned rolled = 0;

    start(true, 16);
    node->site->loss_percent = 15;
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned what = seeded_below(&seed, 100);
        unsigned before = epoch();

        if (what < 15) {
            private_order(node, ++commands, what < 8 ? "roll" : "count", before + 1);
        }
        if (seeded_below(&seed, 2) == 0) {
            emulated_flash_cut_after(seeded_below(&seed, 3) ? node->flash : node->backlog_flash,
                                     seeded_below(&seed, 1U << seeded_below(&seed, 9)));
        }
        if (what >= 98) {
            torpor_sensor_reset(&node->config);
        }
        else if (what >= 95) {
            torpor_sensor_rotate(&node->sensor);
        }
        else if (what >= 93) {
            owner_provision(&node->sensor, (uint8_t)seeded_below(&seed, 3));
        }
        else {
            publish();
        }
        cuts += !node_powered(node);
        if (!node_powered(node) || what >= 98) {
            recover();
        }
        emulated_flash_power_on(node->flash);
        emulated_flash_power_on(node->backlog_flash);
        rolled += epoch() > before;
        site_pass(node->site, 3600);
    }
    CHECK_EQ(repeats, 0);
    CHECK(cuts > 50 && rolled > 5 && heard[COMPACT] > 200 && heard[BATCH] > 20 &&
          heard[ANSWER] > 20);
    private_node_free(node);
}

TEST(a_store_that_is_rolled_back_does_repeat_them)
{
    start(false, 0);
    emulated_flash_t *copy = emulated_flash_new(&EMULATED_NRF52, node->flash->size, 1);

    publish();
    emulated_flash_copy(copy, node->flash);
    for (unsigned run = 0; run < 2; run++) {
        emulated_flash_copy(node->flash, copy);
        CHECK_EQ(node_boot(node), 0);
        publish();
    }
    CHECK_EQ(repeats, 1);
    emulated_flash_free(copy);
    private_node_free(node);
}

static void cut_everywhere(void (*change_keys)(void))
{
    unsigned outcomes[2] = { 0 };
    bool cut = true;

    /* Long copies are many like operations, so the stride grows. */
    for (uint64_t after = 0; cut; after += 1 + after / 8) {
        start(false, 0);
        node->config.confirm_every = 1;
        CHECK_EQ(publish(), TORPOR_SENSOR_CONFIRMED);
        owner_record_t old = owner_record(&node->sensor);

        emulated_flash_cut_after(node->flash, after);
        change_keys();
        cut = node->flash->off;
        recover();
        bool changed = memcmp(owner_record(&node->sensor).link, old.link, sizeof(old.link)) != 0;
        CHECK_EQ(emulated_flash_holds(node->flash, old.link, sizeof(old.link)), !changed);
        outcomes[changed]++;

        /* The first of these may bring the command again. */
        publish();
        CHECK_EQ(publish(), TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(private_served(node), published);
        CHECK_EQ(repeats, 0);
        private_node_free(node);
    }
    CHECK(outcomes[false] > 0 && outcomes[true] > 10);
}

static void roll(void)
{
    CHECK_EQ(private_order(node, 1, "roll", 2), TORPOR_COAP_CREATED);
    publish();
}

static void change_owner(void)
{
    owner_provision(&node->sensor, 1);
}

static void reset(void)
{
    torpor_sensor_reset(&node->config);
}

TEST(a_roll_is_whole_or_absent_after_a_cut)
{
    cut_everywhere(roll);
}

TEST(a_new_owner_is_whole_or_absent_after_a_cut)
{
    cut_everywhere(change_owner);
}

TEST(a_reset_takes_the_keys_with_it_after_a_cut)
{
    cut_everywhere(reset);
}
