/* Urgent readings, irregular topics and reporting on change. */

#include <errno.h>

#include "core/pubsub/site.h"
#include "support/check.h"

enum {
    TEMP,
    AIR
};

static site_t *site;
static node_t *node;
static torpor_policy_t policies[2];
static const torpor_band_t band = { .exponent = -1, .width = 5, .low = -250, .high = -150 };

static void start(uint16_t backlog, torpor_policy_t policy)
{
    site = site_new(5, true);
    node = node_new(site, TORPOR_CURVE_25519, backlog);
    policies[TEMP] = policy;
    node->config.policies = policies;
    CHECK_EQ(node_boot(node), 0);
}

static void finish(void)
{
    node_free(node);
    site_free(site);
}

static uint32_t retry_in(void)
{
    return torpor_sensor_retry_in(&node->sensor, site->seconds);
}

static int retry(void)
{
    site_pass(site, retry_in());
    return torpor_sensor_poll(&node->sensor, site->seconds);
}

TEST(an_urgent_reading_is_never_merely_sent)
{
    start(0, (torpor_policy_t){ .urgent = true });
    CHECK_EQ(node_publish(node, AIR, 1), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_publish(node, AIR, 2), TORPOR_SENSOR_SENT);
    CHECK_EQ(node_publish(node, TEMP, 3), TORPOR_SENSOR_CONFIRMED);
    site->down = true;
    for (int i = 0; i < 10; i++) {
        CHECK_EQ(node_publish(node, TEMP, 4), -ETIMEDOUT);
    }
    finish();
}

TEST(an_urgent_reading_does_not_wait_for_its_batch)
{
    start(50, (torpor_policy_t){ .urgent = true });
    node->config.batch_size = 20;
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node_publish(node, AIR, 1), TORPOR_SENSOR_QUEUED);
    CHECK_EQ(node->sent, 0);
    CHECK_EQ(node_publish(node, TEMP, 2), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_served(node), 2);
    CHECK_EQ(node_stored(node, NULL), 2);
    finish();
}

TEST(urgent_readings_try_to_register_during_a_back_off_within_their_rate)
{
    start(0, (torpor_policy_t){ .urgent = true });
    site->down = true;
    CHECK_EQ(node_publish(node, AIR, 1), -ETIMEDOUT);
    CHECK_EQ(node_publish(node, AIR, 1), -EAGAIN);
    for (int i = 0; i < CONFIG_TORPOR_SENSOR_URGENT_BURST; i++) {
        CHECK_EQ(node_publish(node, TEMP, 1), -ETIMEDOUT);
    }
    site->down = false;
    site_pass(site, CONFIG_TORPOR_SENSOR_URGENT_SPACING - 1);
    CHECK_EQ(node_publish(node, TEMP, 1), -EAGAIN);
    finish();

    start(0, (torpor_policy_t){ .urgent = true });
    site->down = true;
    CHECK_EQ(node_publish(node, AIR, 1), -ETIMEDOUT);
    site->down = false;
    CHECK_EQ(node_publish(node, TEMP, 2), TORPOR_SENSOR_CONFIRMED);
    finish();
}

TEST(a_queued_urgent_reading_is_retried_ever_more_slowly_and_after_a_reboot)
{
    start(50, (torpor_policy_t){ .urgent = true });
    CHECK_EQ(node_publish(node, TEMP, 1), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(retry_in(), TORPOR_SENSOR_NO_RETRY);
    site->down = true;
    CHECK_EQ(node_publish(node, TEMP, 2), TORPOR_SENSOR_QUEUED);
    for (uint32_t pause = 2; pause < 100; pause *= 2) {
        CHECK_EQ(retry_in(), pause);
        CHECK_EQ(retry(), -ETIMEDOUT);
    }
    CHECK_EQ(node_boot(node), 0);
    site->down = false;
    CHECK_EQ(retry_in(), 0);
    CHECK_EQ(retry(), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_served(node), 2);
    CHECK_EQ(retry_in(), TORPOR_SENSOR_NO_RETRY);
    finish();
}

static bool hurried(void *context)
{
    (void)context;
    return true;
}

TEST(a_retry_goes_ahead_of_the_backlog_and_nothing_is_sent_twice)
{
    unsigned copies;

    start(200, (torpor_policy_t){ .urgent = true });
    site->down = true;
    for (int i = 0; i < 150; i++) {
        CHECK_EQ(node_publish(node, AIR, i), TORPOR_SENSOR_QUEUED);
    }
    CHECK_EQ(node_publish(node, TEMP, 7), TORPOR_SENSOR_QUEUED);
    site->down = false;
    node->config.hurried = hurried;
    CHECK_EQ(retry(), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_served(node), 7);
    CHECK_EQ(node_stored(node, NULL), 1);

    node->config.hurried = NULL;
    for (int wake_ups = 2; wake_ups > 0; wake_ups--) {
        CHECK_EQ(torpor_sensor_poll(&node->sensor, site->seconds), TORPOR_SENSOR_CONFIRMED);
    }
    CHECK_EQ(node_stored(node, &copies), 151);
    CHECK_EQ(copies, 0);
    finish();
}

TEST(a_sensor_declares_the_shortest_interval_among_its_topics)
{
    static const struct {
        torpor_policy_t temp;
        torpor_policy_t air;
        uint32_t declared;
    } cases[] = {
        { { .irregular = true }, { .urgent = true }, 600 },
        { { .irregular = true }, { .on_change = true }, 0 },
        { { .on_change = true, .silence = 3600 }, { .irregular = true }, 3600 },
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        policies[AIR] = cases[i].air;
        start(0, cases[i].temp);
        CHECK_EQ(node_publish(node, TEMP, 1), TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(site->slots[0].interval, cases[i].declared);
        finish();
    }
    policies[AIR] = (torpor_policy_t){ 0 };
}

TEST(a_dead_band_counts_from_the_last_report_and_silence_ends)
{
    start(0, (torpor_policy_t){ .on_change = true, .silence = 3600, .bands = &band });
    CHECK_EQ(node_publish(node, TEMP, -200), TORPOR_SENSOR_CONFIRMED);
    uint64_t signed_so_far = node->sensor.counter.last;
    for (int value = -204; value <= -196; value++) {
        CHECK_EQ(node_publish(node, TEMP, value), TORPOR_SENSOR_UNCHANGED);
    }
    CHECK_EQ(node->sensor.counter.last, signed_so_far);
    CHECK_EQ(node_publish(node, TEMP, -195), TORPOR_SENSOR_CONFIRMED);
    for (int sample = 1; sample <= 6; sample++) {
        site_pass(site, 600);
        CHECK_EQ(node_publish(node, TEMP, -196),
                 sample < 6 ? TORPOR_SENSOR_UNCHANGED : TORPOR_SENSOR_SENT);
    }
    finish();
}

TEST(a_change_that_did_not_arrive_is_reported_again)
{
    start(0, (torpor_policy_t){ .on_change = true });
    CHECK_EQ(node_publish(node, TEMP, 1), TORPOR_SENSOR_CONFIRMED);
    site->down = true;
    CHECK_EQ(node_publish(node, TEMP, 2), -ETIMEDOUT);
    site->down = false;
    CHECK_EQ(node_publish(node, TEMP, 2), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(node_publish(node, TEMP, 2), TORPOR_SENSOR_UNCHANGED);
    finish();
}

/* Only an urgent reading leaves a retry behind. */
static bool urgent(torpor_value_t value)
{
    site->down = true;
    CHECK_EQ(torpor_sensor_publish(&node->sensor, TEMP, &value, site->seconds, 0),
             TORPOR_SENSOR_QUEUED);
    bool found = retry_in() != TORPOR_SENSOR_NO_RETRY;
    site->down = false;
    CHECK_EQ(torpor_sensor_poll(&node->sensor, site->seconds), TORPOR_SENSOR_CONFIRMED);
    return found;
}

TEST(a_crossed_limit_is_urgent_and_does_not_chatter)
{
    start(50, (torpor_policy_t){ .on_change = true, .bands = &band });
    CHECK_EQ(node_publish(node, TEMP, -200), TORPOR_SENSOR_CONFIRMED);
    CHECK(!urgent((torpor_value_t){ -15, 0, false }));
    CHECK(urgent((torpor_value_t){ -14999, -3, false }));
    for (int i = 0; i < 4; i++) {
        CHECK_EQ(node_publish(node, TEMP, i % 2 ? -149 : -151), TORPOR_SENSOR_UNCHANGED);
    }
    CHECK(!urgent((torpor_value_t){ INT64_MAX, 32, false }));
    CHECK(urgent((torpor_value_t){ INT64_MIN, 32, false }));
    CHECK(urgent((torpor_value_t){ -2, 1, false }));
    finish();
}

TEST(a_senseless_policy_is_refused)
{
    torpor_field_t fields[TORPOR_FIELDS_MAX];

    start(0, (torpor_policy_t){ .on_change = true });
    for (size_t i = 0; i < TORPOR_FIELDS_MAX; i++) {
        fields[i] = (torpor_field_t){ "a", NULL };
    }
    policies[TEMP] = (torpor_policy_t){ .bands = &band };
    CHECK_EQ(node_boot(node), -EINVAL);
    policies[TEMP] = (torpor_policy_t){ .on_change = true };
    node->config.topics = &(torpor_topic_t){ "wide", fields, TORPOR_FIELDS_MAX };
    node->config.topic_count = 1;
    CHECK_EQ(node_boot(node), -ENOMEM);
    finish();
}
