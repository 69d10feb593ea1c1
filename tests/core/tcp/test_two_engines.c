#include <stdio.h>

#include "core/tcp/tcp_simulation.h"
#include "support/check.h"

TEST(streams_arrive_intact_through_loss_duplication_and_reordering)
{
    tcp_outcome_t outcome = { 0 };

    for (uint64_t seed = 1; seed <= 600; seed++) {
        tcp_scenario_t scenario = tcp_random_scenario(seed);
        tcp_simulate(&scenario, &outcome);
        if (outcome.wrong_or_missing || outcome.unclean) {
            printf("seed %u\n", (unsigned)seed);
        }
        CHECK_EQ(outcome.wrong_or_missing, 0);
        CHECK_EQ(outcome.unclean, 0);
    }
    CHECK(outcome.bytes > 1000000);
    CHECK(outcome.fast_opened > 0);
}

TEST(an_exchange_takes_one_segment_each_way)
{
    tcp_outcome_t outcome = { 0 };
    tcp_scenario_t scenario = tcp_exchange_scenario(1, 0, (tcp_link_t){ .delay_ms = 50 });

    tcp_simulate(&scenario, &outcome);
    CHECK_EQ(outcome.segments, 60);
    CHECK_EQ(outcome.ms, 30 * 100);
}

static tcp_outcome_t lossy_exchanges(uint8_t features, uint16_t tail_probe_ms)
{
    tcp_outcome_t outcome = { 0 };

    for (uint64_t seed = 1; seed <= 50; seed++) {
        tcp_scenario_t scenario = tcp_exchange_scenario(
            seed, features, (tcp_link_t){ .loss_percent = 5, .delay_ms = 50 });
        scenario.configs[0].tail_probe_ms = scenario.configs[1].tail_probe_ms = tail_probe_ms;
        tcp_simulate(&scenario, &outcome);
    }
    CHECK_EQ(outcome.wrong_or_missing, 0);
    return outcome;
}

TEST(cocoa_recovers_sooner_on_a_steady_path_and_repeats_nothing_needlessly)
{
    tcp_outcome_t cocoa = lossy_exchanges(TORPOR_TCP_COCOA, 0);

    CHECK(cocoa.ms < lossy_exchanges(0, 0).ms);
    CHECK(cocoa.retransmissions > 0);
    CHECK_EQ(cocoa.spurious, 0);
}

TEST(so_does_the_tail_loss_probe)
{
    tcp_outcome_t probed = lossy_exchanges(0, CONFIG_TORPOR_TCP_TAIL_PROBE_MS);

    CHECK(probed.ms < lossy_exchanges(0, 0).ms);
    CHECK_EQ(probed.spurious, 0);
}

TEST(a_dead_link_is_reported_as_missing_bytes)
{
    tcp_outcome_t outcome = { 0 };
    tcp_scenario_t scenario = tcp_exchange_scenario(1, 0, (tcp_link_t){ .loss_percent = 100 });

    tcp_simulate(&scenario, &outcome);
    CHECK_EQ(outcome.wrong_or_missing, scenario.stream_len[0] + scenario.stream_len[1]);
    CHECK(outcome.unclean > 0);
}
