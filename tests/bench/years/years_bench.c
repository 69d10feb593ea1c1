/*
 * Usage: years_bench DAYS INTERVAL BACKLOG CONFIRM_EVERY PAGE UNIT REGION
 * Prints the figures, one "name value" a line.
 */

#include <stdio.h>

#include "core/pubsub/years.h"
#include "support/check.h"
#include "torpor/linux/system.h"

#define PRINT(name) printf(#name " %u\n", years.name)

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 8);
    const emulated_geometry_t geometry = {
        .sector_size = (uint32_t)torpor_linux_number("PAGE", argv[5], 1, UINT32_MAX),
        .write_size = (uint8_t)torpor_linux_number("UNIT", argv[6], 1, UINT8_MAX),
        .erased = UINT8_MAX,
    };
    uint32_t region = (uint32_t)torpor_linux_number("REGION", argv[7], 1, UINT32_MAX);
    years_t years = years_run(&(years_plan_t){
        .seed = 1,
        .days = (unsigned)torpor_linux_number("DAYS", argv[1], 1, 10000),
        .interval = (unsigned)torpor_linux_number("INTERVAL", argv[2], 10, 3600),
        .backlog = (uint16_t)torpor_linux_number("BACKLOG", argv[3], 0, UINT16_MAX),
        .haste = 1,
        .board = &(node_board_t){ &geometry, region, region },
        .confirm_every = (uint16_t)torpor_linux_number("CONFIRM_EVERY", argv[4], 1, UINT16_MAX),
    });

    PRINT(wakes);
    PRINT(outages);
    PRINT(broker_reboots);
    PRINT(power_cuts);
    PRINT(torn_writes);
    PRINT(low_periods);
    PRINT(low_wakes);
    PRINT(refused_wakes);
    PRINT(clock_wraps);
    PRINT(clock_wraps_in_backoff);
    PRINT(counter_wraps);
    PRINT(reused);
    PRINT(low_writes);
    PRINT(false_skips);
    PRINT(low_skips);
    PRINT(longest_silence);
    PRINT(registrations);
    PRINT(store_erases);
    PRINT(backlog_erases);
    PRINT(capacity);
    printf("lost_to_radio %u\n", years.lost[YEARS_RADIO_LOSS]);
    printf("lost_to_power_cuts %u\n", years.lost[YEARS_POWER_CUT]);
    printf("lost_to_low_voltage %u\n", years.lost[YEARS_LOW_VOLTAGE]);
    printf("lost_to_outages %u\n", years.lost[YEARS_OUTAGE]);
    for (unsigned len = 0; len < SITE_BUF_SIZE; len++) {
        printf("%u %u\n", len, years.datagrams[len]);
    }
    return 0;
}
