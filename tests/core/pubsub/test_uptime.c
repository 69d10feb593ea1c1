/* The clock that the cores get on RIOT, over five years of a 32-bit millisecond timer. */

#include "support/check.h"
#include "support/seeded.h"

#include "../modules/torpor_base/riot/uptime.c" // NOLINT(bugprone-suspicious-include)

#define FIVE_YEARS_MS (UINT64_C(1826) * 24 * 3600 * MS_PER_SEC)

uint32_t fake_milliseconds = UINT32_MAX - 1;

static void look_at_most_every(uint32_t seconds)
{
    uint64_t seed = 1;

    for (uint64_t passed = 0; passed < FIVE_YEARS_MS;) {
        uint16_t ms;
        CHECK_EQ(torpor_uptime(&ms), passed / MS_PER_SEC);
        CHECK_EQ(ms, passed % MS_PER_SEC);

        uint32_t step = seeded_below(&seed, seconds * MS_PER_SEC);
        fake_milliseconds += step;
        passed += step;
    }
}

TEST(uptime_loses_no_millisecond_when_the_timer_wraps)
{
    look_at_most_every(600);
}

TEST(the_same_with_the_longest_sleeps)
{
    look_at_most_every(TORPOR_UPTIME_GAP_MAX);
}
