#include <errno.h>

#include "core/pubsub/site.h"
#include "support/check.h"

#define WAKE_UPS 300

static site_t *site;
static node_t *node;

static void start(void)
{
    site = site_new(3, false);
    node = node_new(site, TORPOR_CURVE_25519, 0);
}

static void finish(void)
{
    node_free(node);
    site_free(site);
}

static uint64_t suspend(uint32_t seconds)
{
    uint64_t state = torpor_sensor_suspend(&node->sensor, site->seconds + seconds);

    CHECK(!node->sensor.config);
    site_pass(site, seconds);
    CHECK_EQ(node_boot(node), 0);
    return state;
}

static void sleep_without_ram(uint32_t seconds)
{
    uint64_t state = suspend(seconds);
    torpor_sensor_resume(&node->sensor, state, site->seconds);
}

TEST(no_number_is_skipped_and_every_tenth_update_is_confirmable)
{
    start();
    CHECK_EQ(node_publish(node, 0, 0), TORPOR_SENSOR_CONFIRMED);
    uint64_t first = node->sensor.last;
    for (int i = 1; i <= WAKE_UPS; i++) {
        sleep_without_ram(60);
        CHECK_EQ(node_publish(node, 0, i), i % 10 ? TORPOR_SENSOR_SENT : TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(node->sensor.last, first + i);
        CHECK_EQ(node_served(node), i);
    }
    /* The steps go on growing, so flash is written as seldom as without the sleeps. */
    CHECK(node->sensor.counter.step > WAKE_UPS);
    finish();
}

TEST(a_lost_or_senseless_state_is_like_a_boot)
{
    static const uint64_t states[] = { 0, UINT64_MAX, 1, 8 << 13 | 9, 1000 << 13 | 1000 };

    start();
    for (size_t i = 0; i < sizeof(states) / sizeof(*states); i++) {
        CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
        uint64_t covered = node->sensor.counter.last + node->sensor.counter.left;
        suspend(60);
        torpor_sensor_resume(&node->sensor, states[i], site->seconds);
        CHECK_EQ(node->sensor.counter.last, covered);
    }
    finish();
}

static unsigned attempts_in_an_outage(bool lose_ram)
{
    unsigned attempts = 0;

    start();
    site->down = true;
    for (int i = 0; i < WAKE_UPS; i++) {
        attempts += node_publish(node, 0, i) != -EAGAIN;
        lose_ram ? sleep_without_ram(60) : site_pass(site, 60);
    }
    finish();
    return attempts;
}

TEST(the_back_off_goes_on)
{
    unsigned attempts = attempts_in_an_outage(true);

    CHECK(attempts > 5 && attempts < 2 * attempts_in_an_outage(false));
}
