#include <errno.h>
#include <string.h>

#include "core/pubsub/site.h"
#include "support/check.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/lineage.h"

/* These run against a broker with its state in flash, as on a board. */
static site_t *site;
static node_t *node;

static void finish(void)
{
    node_free(node);
    site_free(site);
}

static void start(torpor_curve_t curve, uint16_t backlog)
{
    site = site_new(7, false);
    node = node_new(site, curve, backlog);
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
}

TEST(a_wake_up_is_one_message_and_every_tenth_is_confirmable)
{
    start(TORPOR_CURVE_P256, 0);
    node->sent = node->confirmable = 0;
    for (int i = 1; i <= 20; i++) {
        CHECK_EQ(torpor_sensor_will_listen(&node->sensor), i % 10 == 0);
        CHECK_EQ(node_publish(node, 0, i), i % 10 ? TORPOR_SENSOR_SENT : TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(node_served(node), i);
    }
    CHECK_EQ(node->sent, 20);
    CHECK_EQ(node->confirmable, 2);
    finish();
}

TEST(reboots_cost_no_registration)
{
    start(TORPOR_CURVE_25519, 0);
    for (int i = 2; i < 6; i++) {
        CHECK_EQ(node_boot(node), 0);
        site_reboot_broker(site);
        CHECK_EQ(node_served(node), i - 1);
        CHECK_EQ(node_publish(node, 0, i), TORPOR_SENSOR_CONFIRMED);
    }
    CHECK_EQ(site->registrations, 1);
    finish();
}

TEST(a_sensor_too_far_ahead_registers_again)
{
    /* Within reach of the low 16 bits the broker can say so; beyond, it cannot even verify. */
    static const struct {
        uint64_t jump;
        int error;
        int refusals;
    } cases[] = { { 20000, -ERANGE, 1 }, { 100000, -EACCES, CONFIG_TORPOR_SENSOR_MISSES } };

    start(TORPOR_CURVE_25519, 0);
    for (unsigned i = 0; i < 2; i++) {
        torpor_counter_advance(&node->sensor.counter, node->sensor.last + cases[i].jump);
        CHECK_EQ(node_boot(node), 0);
        for (int left = cases[i].refusals; left > 0; left--) {
            CHECK_EQ(node_publish(node, 0, 2), cases[i].error);
        }
        CHECK_EQ(node_publish(node, 0, 3), TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(site->registrations, 2 + i);
    }
    finish();
}

TEST(attempts_to_register_back_off_with_jitter)
{
    uint32_t waits[12] = { 0 };
    uint32_t attempted_at = 0;

    site = site_new(7, false);
    node = node_new(site, TORPOR_CURVE_25519, 0);
    node->config.interval = 60;
    CHECK_EQ(node_boot(node), 0);
    site->down = true;
    CHECK_EQ(node_publish(node, 0, 1), -ETIMEDOUT);
    for (unsigned n = 0; n < 12; site->seconds++) {
        if (node_publish(node, 0, 1) != -EAGAIN) {
            uint32_t base = 60U << n < 3600 ? 60U << n : 3600;
            waits[n] = site->seconds - attempted_at;
            attempted_at = site->seconds;
            CHECK(waits[n] >= base / 2 && waits[n] <= base * 3 / 2);
            n++;
        }
    }
    CHECK(waits[9] != waits[10] && waits[10] != waits[11]);
    CHECK_EQ(node->sent, 13);
    finish();
}

TEST(old_keys_serve_until_a_new_registration_succeeds)
{
    start(TORPOR_CURVE_25519, 0);
    site->down = true;
    for (int i = 0; i < 14; i++) {
        node_publish(node, 0, 2);
    }
    CHECK(node->sensor.backoff > 0);
    site->down = false;
    while (node_publish(node, 0, 3) != TORPOR_SENSOR_CONFIRMED) {
        CHECK_EQ(node_served(node), 3);
    }
    site_pass(site, 10000);
    CHECK_EQ(node_publish(node, 0, 4), TORPOR_SENSOR_SENT);
    CHECK_EQ(site->registrations, 1);
    finish();
}

TEST(without_entropy_there_is_no_key)
{
    torpor_rng_t unseeded = { 0 };

    start(TORPOR_CURVE_25519, 0);
    CHECK_EQ(torpor_sensor_reset(&node->config), 0);
    node->config.rng = &unseeded;
    CHECK_EQ(node_boot(node), -ENODEV);
    CHECK_EQ(node_publish(node, 0, 1), -EINVAL);
    finish();
}

TEST(bad_topics_and_values_are_refused)
{
    static const torpor_field_t field = { "v", NULL };
    static const torpor_topic_t twins[] = { { "a", &field, 1 }, { "a", &field, 1 } };
    static const torpor_topic_t spaced[] = { { "a", &field, 1 }, { "b c", &field, 1 } };

    start(TORPOR_CURVE_25519, 0);
    CHECK_EQ(node_publish(node, 2, 1), -EINVAL);
    CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, &(torpor_value_t){ .missing = true }, 0, 0),
             -EINVAL);
    CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, &(torpor_value_t){ .exponent = 33 }, 0, 0),
             -EINVAL);
    node->config.topics = twins;
    CHECK_EQ(node_boot(node), -EINVAL);
    node->config.topics = spaced;
    CHECK_EQ(node_boot(node), -EINVAL);
    finish();
}

TEST(any_work_space_is_enough_or_an_error)
{
    unsigned refused = 0;

    for (size_t size = 0; size <= SITE_BUF_SIZE; size += 16) {
        site = site_new(7, false);
        node = node_new(site, TORPOR_CURVE_25519, 0);
        node->config.size = size;
        node->config.seal = true;
        memset(node->buf, 0xa5, sizeof(node->buf));
        int result = node_boot(node);
        result = result < 0 ? result : node_publish(node, 0, 1);
        CHECK(result == TORPOR_SENSOR_CONFIRMED || result == -ENOBUFS);
        refused += result == -ENOBUFS;
        for (size_t i = size; i < SITE_BUF_SIZE; i++) {
            CHECK_EQ(node->buf[i], 0xa5);
        }
        finish();
    }
    CHECK(refused > 10 && refused < 25);
}

/* Calls `check` after a cut at each of the flash operations that `step` makes. */
static void cut_everywhere(void (*prepare)(void), void (*step)(void), void (*check)(void))
{
    unsigned cuts = 0;

    /* Long copies are many like operations, so the stride grows. */
    for (uint64_t after = 0;; after += 1 + after / 24) {
        start(TORPOR_CURVE_25519, 4);
        prepare();
        emulated_flash_cut_after(node->flash, after);
        step();
        bool cut = node->flash->off;
        CHECK_EQ(node_boot(node), 0);
        check();
        finish();
        if (!cut) {
            CHECK(cuts > 10);
            return;
        }
        cuts++;
    }
}

static uint8_t old_secret[TORPOR_SECRET_SIZE];
static uint8_t old_identity[TORPOR_IDENTITY_SIZE];

static void note_key(void)
{
    CHECK_EQ(torpor_key_export(&node->sensor.key, old_secret), 0);
    memcpy(old_identity, node->sensor.identity, sizeof(old_identity));
    CHECK(emulated_flash_holds(node->flash, old_secret, sizeof(old_secret)));
}

static bool check_working_and_replaced(void)
{
    uint8_t secret[TORPOR_SECRET_SIZE];

    CHECK_EQ(torpor_key_export(&node->sensor.key, secret), 0);
    bool replaced = memcmp(secret, old_secret, sizeof(secret)) != 0;
    CHECK_EQ(emulated_flash_holds(node->flash, old_secret, sizeof(old_secret)), !replaced);
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_served(node), 2);
    return replaced;
}

static void rotate_and_publish(void)
{
    torpor_sensor_rotate(&node->sensor);
    node_publish(node, 0, 9);
}

static void check_rotation(void)
{
    check_working_and_replaced();
    CHECK_BYTES(node->sensor.identity, old_identity, sizeof(old_identity));
    CHECK_EQ(torpor_sensor_rotate(&node->sensor), 0);
    CHECK_EQ(node_publish(node, 0, 3), TORPOR_SENSOR_CONFIRMED);
}

TEST(a_cut_anywhere_in_a_rotation_leaves_a_working_device)
{
    cut_everywhere(note_key, rotate_and_publish, check_rotation);
}

static void reset(void)
{
    torpor_sensor_reset(&node->config);
}

static void check_reset(void)
{
    uint8_t address[TORPOR_LINK_ADDRESS_SIZE];
    bool replaced = check_working_and_replaced();

    CHECK_EQ(memcmp(node->sensor.identity, old_identity, sizeof(old_identity)) != 0, replaced);
    CHECK_EQ(node->ratchets > 0, replaced);
    CHECK_EQ(torpor_sensor_link_address(&node->sensor, address), replaced ? 0 : -ENOENT);
    CHECK(!replaced || (address[0] & 3) == 2);
}

TEST(a_reset_is_whole_or_absent_after_a_cut)
{
    cut_everywhere(note_key, reset, check_reset);
}

/* A secure element: it keeps the keys, and each of its calls can be made to fail. */
static torpor_key_t vault[2];
static int calls_until_failure;

static bool vault_fails(void)
{
    return calls_until_failure-- == 0;
}

static int vault_sign(const torpor_key_t *key, uint8_t *signature, const void *message, size_t len)
{
    return vault_fails() ? -EIO : torpor_sign(&vault[key->held.id], signature, message, len);
}

static int vault_create(const torpor_sensor_config_t *config, unsigned slot, torpor_curve_t curve,
                        uint8_t *saved)
{
    saved[0] = (uint8_t)slot;
    return vault_fails() ? -EIO : torpor_key_generate(&vault[slot], curve, config->rng);
}

static int vault_load(torpor_key_t *key, const uint8_t *saved)
{
    torpor_key_attach(key, &vault[saved[0]].public_key, vault_sign, saved[0]);
    return vault_fails() ? -EIO : 0;
}

static int vault_destroy(const torpor_sensor_config_t *config, unsigned slot)
{
    (void)config;
    if (vault_fails()) {
        return -EIO;
    }
    torpor_key_wipe(&vault[slot]);
    return 0;
}

TEST(a_key_provider_may_fail_in_any_call)
{
    static const torpor_key_provider_t keys = { vault_create, vault_load, vault_destroy };
    int failing = 0;

    for (bool failed = true; failed; failing++) {
        start(TORPOR_CURVE_25519, 0);
        node->config.keys = &keys;
        calls_until_failure = failing;
        torpor_sensor_reset(&node->config);
        if (node_boot(node) == 0) {
            rotate_and_publish();
        }
        failed = calls_until_failure < 0;
        calls_until_failure = -1;
        CHECK_EQ(node_boot(node), 0);
        CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
        const torpor_key_t *held = &vault[node->sensor.rotations];
        CHECK(!emulated_flash_holds(node->flash, held->held.secret, TORPOR_SECRET_SIZE));
        CHECK(node->sensor.rotations == 0 || !vault[0].signer);
        CHECK_EQ(torpor_sensor_reset(&node->config), 0);
        CHECK(!vault[0].signer && !vault[1].signer);
        finish();
    }
    CHECK(failing > 10);
}

TEST(a_registration_without_a_version_opens_and_one_of_a_later_version_does_not)
{
    enum {
        REGISTRATION = 0x0402
    };
    uint8_t record[85];

    start(TORPOR_CURVE_25519, 0);
    CHECK_EQ(torpor_store_get(&node->store, REGISTRATION, record, sizeof(record)), 85);
    CHECK_EQ(torpor_store_put(&node->store, REGISTRATION, record + 1, 83), 0);
    CHECK_EQ(node_boot(node), 0);
    site->down = true;
    CHECK_EQ(node_publish(node, 0, 2), -ETIMEDOUT);
    CHECK_EQ(torpor_store_describe(&node->store, REGISTRATION, NULL), 83);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node->sensor.registration.misses, 1);
    site->down = false;
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(site->registrations, 1);
    CHECK_EQ(torpor_store_describe(&node->store, REGISTRATION, NULL), 85);
    record[0]++;
    CHECK_EQ(torpor_store_put(&node->store, REGISTRATION, record, sizeof(record)), 0);
    CHECK_EQ(node_boot(node), -EBADMSG);
    finish();
}

TEST(an_identity_has_32_rotations)
{
    site = site_new(7, true);
    node = node_new(site, TORPOR_CURVE_25519, 0);
    emulated_flash_free(node->flash);
    node->flash = emulated_flash_new(&EMULATED_NRF52, 32768, 1);
    CHECK_EQ(node_boot(node), 0);
    for (int i = 0; i < TORPOR_SUCCESSIONS_MAX; i++) {
        CHECK_EQ(torpor_sensor_rotate(&node->sensor), 0);
    }
    CHECK_EQ(torpor_sensor_rotate(&node->sensor), -EOVERFLOW);
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
    finish();
}

static void queue_command(void)
{
    CHECK_EQ(site_command(site, node, 1), TORPOR_COAP_CREATED);
    CHECK_EQ(node_boot(node), 0);
}

static void publish(void)
{
    node_publish(node, 0, 2);
}

static void check_command(void)
{
    torpor_coap_t request;
    torpor_cose_t receipt;

    CHECK_EQ(node_publish(node, 0, 3), TORPOR_SENSOR_CONFIRMED);
    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    CHECK_EQ(torpor_cose_parse(&receipt, site_ask(site, &request, "ps/cmd", node, "1").payload), 0);
    uint8_t result = receipt.payload.data[receipt.payload.len - 1];
    CHECK(result == TORPOR_COMMAND_INTERRUPTED ?
              node->runs[1] <= 1 :
              result == TORPOR_COMMAND_DONE && node->runs[1] == 1);
}

TEST(a_cut_anywhere_in_a_command_never_runs_it_twice)
{
    cut_everywhere(queue_command, publish, check_command);
}

/* Puts a command into the broker's queue behind its checks, as a dishonest broker could. */
static void deliver(const torpor_key_t *key, const node_t *target, uint8_t counter)
{
    enum {
        FIRST_COMMAND_ITEM = 33
    };
    uint8_t item[TORPOR_COMMAND_MAX + 19] = { counter, 0x00, 0x50 };
    size_t len = 19 + site_sign_command(key, target, counter, item + 19);

    CHECK_EQ(site->config.storage.put(&site->store, 0, FIRST_COMMAND_ITEM, item, len), 0);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
}

TEST(the_broker_cannot_forge_redirect_or_replay_a_command)
{
    start(TORPOR_CURVE_25519, 0);
    node_t *other = node_new(site, TORPOR_CURVE_25519, 0);

    deliver(&other->sensor.key, node, 1);
    deliver(&site->controller, other, 2);
    deliver(&site->controller, node, 4);
    deliver(&site->controller, node, 4);
    deliver(&site->controller, node, 3);
    CHECK_BYTES(node->runs, "\0\0\0\0\1", 5);
    node_free(other);
    finish();
}

TEST(a_cut_anywhere_in_the_brokers_flash_never_revives_a_reading)
{
    bool cut = true;

    for (uint64_t after = 0; cut; after += 3) {
        start(TORPOR_CURVE_25519, 0);
        CHECK_EQ(node_boot(node), 0);
        emulated_flash_cut_after(site->flash, after);
        bool confirmed = node_publish(node, 0, 2) == TORPOR_SENSOR_CONFIRMED;
        cut = site->flash->off;
        site_reboot_broker(site);
        CHECK(cut || confirmed);
        CHECK(node_served(node) == 2 || (!confirmed && node_served(node) == 1));
        CHECK(node_publish(node, 0, 3) >= 0);
        CHECK_EQ(node_served(node), 3);
        finish();
    }
}

TEST(a_backlog_too_large_for_its_flash_takes_what_fits)
{
    start(TORPOR_CURVE_25519, 4);
    node->config.backlog_capacity = 1000;
    CHECK_EQ(node_boot(node), 0);
    CHECK(node->sensor.backlog.capacity > 100 && node->sensor.backlog.capacity < 1000);
    node->config.backlog_capacity = 100;
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node->sensor.backlog.capacity, 100);
    finish();
}

TEST(a_ring_smaller_than_a_new_batch_size_is_sent_and_then_grows)
{
    start(TORPOR_CURVE_25519, 4);
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_SENT);
    node->config.backlog_capacity = 100;
    node->config.batch_size = 90;
    CHECK_EQ(node_boot(node), 0);
    for (int i = 0; i < 3 + 90; i++) {
        bool due = i == 2 || i == 92;
        CHECK_EQ(node_publish(node, 0, INT64_MAX - i),
                 due ? TORPOR_SENSOR_CONFIRMED : TORPOR_SENSOR_QUEUED);
    }
    CHECK_EQ(node_served(node), INT64_MAX - 92);
    CHECK_EQ(site->slots[0].interval, 90 * 600);
    finish();
}

TEST(a_fork_shows_when_the_thief_has_rotated_first)
{
    start(TORPOR_CURVE_25519, 0);
    node_t *thief = node_new(site, TORPOR_CURVE_25519, 0);
    emulated_flash_copy(thief->flash, node->flash);
    CHECK_EQ(node_boot(thief), 0);
    CHECK_EQ(torpor_sensor_rotate(&thief->sensor), 0);
    CHECK_EQ(node_publish(thief, 0, 2), TORPOR_SENSOR_CONFIRMED);

    CHECK_EQ(torpor_sensor_rotate(&node->sensor), 0);
    CHECK_EQ(node_publish(node, 0, 3), -EACCES);
    CHECK_EQ(site->forks, 1);
    node_free(thief);
    finish();
}

TEST(a_failing_backlog_does_not_silence_the_sensor)
{
    start(TORPOR_CURVE_25519, 4);
    node->backlog_flash->veto = true;
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_SENT);
    CHECK_EQ(node_served(node), 2);
    finish();
}

TEST(a_reading_reaches_observers_within_the_commit_delay)
{
    torpor_coap_t request;

    start(TORPOR_CURVE_25519, 0);
    site_pass(site, 0);
    for (uint8_t token = 0; token < 3; token++) {
        torpor_coap_init(&request, TORPOR_COAP_GET, true);
        request.token[request.token_len++] = token;
        torpor_coap_add_uint(&request, TORPOR_COAP_OBSERVE, 0);
        torpor_coap_t response = site_ask(site, &request, "ps/data", node, "temp");
        CHECK_EQ(torpor_coap_get_uint(&response, TORPOR_COAP_OBSERVE) != TORPOR_COAP_ABSENT,
                 token < 2);
    }
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_SENT);
    uint32_t wait = torpor_broker_poll(&site->broker, (torpor_now_t){ 0 });
    CHECK(wait < 100);
    CHECK_EQ(site->notifications, 0);
    torpor_broker_poll(&site->broker, (torpor_now_t){ .ms = wait });
    CHECK_EQ(site->notifications, 2);

    torpor_broker_forget(&site->broker, &(torpor_endpoint_t){ 0 }, NULL);
    site_pass(site, 1000);
    CHECK_EQ(site->notifications, 2);
    finish();
}
