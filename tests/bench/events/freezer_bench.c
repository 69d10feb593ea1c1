/*
 * Usage: freezer_bench SWING BAND DOORS. The first two are in hundredths of a kelvin, and a BAND of 0
 * signs every sample. DOORS is the number of times a day that the door is opened.
 * Samples a model of a freezer each minute for a week. Prints the signatures made, and the largest
 * difference between a sample and what the broker then served.
 */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/pubsub/site.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/linux/system.h"

#define MINUTES         (7 * 24 * 60)
#define SET_POINT       (-20.0)
#define CYCLE_MINUTES   45
#define DEFROST_EVERY   (6 * 60)
#define DEFROST_MINUTES 20
#define DEFROST_RISE    8.0
#define DOOR_RISE       2.0
#define COOLING_MINUTES 12.0

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 4);
    uint64_t doors = torpor_linux_number("DOORS", argv[3], 0, 1000);
    double swing = (double)torpor_linux_number("SWING", argv[1], 0, 1000) / 100;
    torpor_band_t band = { -2, (uint32_t)torpor_linux_number("BAND", argv[2], 0, 1000), -2500,
                           -1500 };
    torpor_policy_t policies[2] = { { .on_change = true, .silence = 3600, .bands = &band } };
    site_t *site = site_new(1, false);
    node_t *node = node_new(site, TORPOR_CURVE_25519, 0);
    uint64_t seed = 1;
    double excess = 0;
    long long worst = 0;

    node->config.interval = 60;
    node->config.policies = band.width ? policies : NULL;
    CHECK_EQ(node_boot(node), 0);
    uint64_t before = node->sensor.counter.last;
    for (unsigned minute = 0; minute < MINUTES; minute++) {
        bool defrosting = minute % DEFROST_EVERY >= DEFROST_EVERY - DEFROST_MINUTES;
        excess += defrosting ? DEFROST_RISE / DEFROST_MINUTES : -excess / COOLING_MINUTES;
        excess += seeded_below(&seed, 24 * 60) < doors ? DOOR_RISE : 0;
        double cycle = swing * sin(2 * M_PI * minute / CYCLE_MINUTES);
        torpor_value_t value = { lround(100 * (SET_POINT + excess + cycle)) +
                                     (long)seeded_below(&seed, 11) - 5,
                                 -2, false };
        CHECK(torpor_sensor_publish(&node->sensor, 0, &value, site->seconds, 0) >= 0);
        long long error = llabs(node_served(node) - value.mantissa);
        worst = error > worst ? error : worst;
        site_pass(site, 60);
    }
    printf("%llu %lld\n", (unsigned long long)(node->sensor.counter.last - before), worst);
    node_free(node);
    site_free(site);
    return 0;
}
