#include "core/pubsub/years.h"
#include "support/check.h"

/* The longest wait to register, 90 minutes, and a few lost readings */
#define SILENCE_MAX 14

static years_t troubled_weeks(uint16_t backlog, unsigned undo_day)
{
    years_t years = years_run(&(years_plan_t){ .seed = 1,
                                               .days = 21,
                                               .interval = 600,
                                               .backlog = backlog,
                                               .haste = 12,
                                               .undo_day = undo_day });

    CHECK(years.outages > 5 && years.broker_reboots > 2 && years.torn_writes > 5);
    CHECK(years.low_wakes > years.refused_wakes && years.refused_wakes > 0);
    CHECK(years.clock_wraps_in_backoff > 0);
    CHECK_EQ(years.low_writes, 0);
    return years;
}

TEST(no_number_is_reused_and_the_sensor_always_returns)
{
    years_t years = troubled_weeks(0, 0);

    CHECK_EQ(years.reused, 0);
    CHECK(years.longest_silence <= SILENCE_MAX);
    CHECK(years.lost[YEARS_RADIO_LOSS] > 50 && years.lost[YEARS_OUTAGE] > 200);
}

TEST(a_backlog_makes_good_what_the_radio_and_the_outages_lose)
{
    years_t years = troubled_weeks(64, 0);

    CHECK_EQ(years.reused, 0);
    CHECK_EQ(years.false_skips, 0);
    CHECK(years.longest_silence <= SILENCE_MAX);
    CHECK(years.lost[YEARS_RADIO_LOSS] < 10 && years.lost[YEARS_OUTAGE] < 100);
}

TEST(the_simulation_notices_the_reuse_after_an_old_flash_image)
{
    CHECK(troubled_weeks(0, 20).reused > 0);
}

TEST(the_sensor_returns_after_more_readings_than_16_bits_tell_apart)
{
    years_t years = years_run(
        &(years_plan_t){ .seed = 1, .days = 26, .interval = 60, .haste = 1, .dark_days = 24 });

    CHECK(years.lost[YEARS_OUTAGE] > INT16_MAX);
    CHECK_EQ(years.reused, 0);
    CHECK(years.longest_silence <= 10 * SILENCE_MAX);
}
