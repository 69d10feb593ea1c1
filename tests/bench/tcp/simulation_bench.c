/* Prints `name value` lines: the integrity runs, and the timers under loss. */

#include <inttypes.h>
#include <stdio.h>

#include "core/tcp/tcp_simulation.h"
#include "support/check.h"

#define INTEGRITY_RUNS 10000
#define TIMEOUT_RUNS   1500
#define TIMER_RUNS     1000

static void integrity(void)
{
    tcp_outcome_t outcome = { 0 };
    unsigned runs = 0;

    while (runs < INTEGRITY_RUNS) {
        tcp_scenario_t scenario = tcp_random_scenario(++runs);
        tcp_simulate(&scenario, &outcome);
    }
    printf("simulated_runs %u\n", runs);
    printf("simulated_bytes %" PRIu64 "\n", outcome.bytes);
    printf("wrong_or_missing_bytes %" PRIu64 "\n", outcome.wrong_or_missing);
    printf("unclean_endings %" PRIu32 "\n", outcome.unclean);
}

/* The integrity runs wait a day for progress. These give up as a firmware does. */
static void default_timeout(uint32_t loss_percent)
{
    unsigned incomplete = 0;

    for (uint64_t seed = 1; seed <= TIMEOUT_RUNS; seed++) {
        tcp_outcome_t outcome = { 0 };
        tcp_scenario_t scenario = tcp_random_scenario(seed);
        scenario.connections = 1;
        scenario.link.loss_percent = loss_percent;
        for (int side = 0; side < 2; side++) {
            scenario.configs[side].timeout_ms = CONFIG_TORPOR_TCP_TIMEOUT_MS;
            scenario.configs[side].tail_probe_ms = CONFIG_TORPOR_TCP_TAIL_PROBE_MS;
        }
        tcp_simulate(&scenario, &outcome);
        /* None may end short without an error. */
        CHECK(outcome.wrong_or_missing == 0 || outcome.unclean > 0);
        incomplete += outcome.wrong_or_missing > 0;
    }
    printf("incomplete_at_%" PRIu32 "_percent %u\n", loss_percent, incomplete);
}

static void timer(const char *name, uint8_t features, uint16_t probe_ms, uint32_t stall_percent)
{
    const tcp_link_t link = { .loss_percent = 5, .stall_percent = stall_percent, .delay_ms = 50 };
    tcp_outcome_t outcome = { 0 };

    for (uint64_t seed = 1; seed <= TIMER_RUNS; seed++) {
        tcp_scenario_t scenario = tcp_exchange_scenario(seed, features, link);
        scenario.configs[0].tail_probe_ms = scenario.configs[1].tail_probe_ms = probe_ms;
        tcp_simulate(&scenario, &outcome);
    }
    printf("simulated_%s_seconds %.2f\n", name, outcome.ms / 1000.0 / TIMER_RUNS);
    printf("simulated_%s_retransmissions %.2f\n", name,
           (double)outcome.retransmissions / TIMER_RUNS);
    printf("simulated_%s_spurious %.3f\n", name, (double)outcome.spurious / TIMER_RUNS);
}

int main(void)
{
    integrity();
    printf("default_timeout_runs %u\n", TIMEOUT_RUNS);
    for (uint32_t loss_percent = 5; loss_percent <= 25; loss_percent += 10) {
        default_timeout(loss_percent);
    }
    timer("steady_default", 0, CONFIG_TORPOR_TCP_TAIL_PROBE_MS, 0);
    timer("steady_rfc6298", 0, 0, 0);
    timer("steady_cocoa", TORPOR_TCP_COCOA, 0, 0);
    timer("stalling_default", 0, CONFIG_TORPOR_TCP_TAIL_PROBE_MS, 5);
    timer("stalling_rfc6298", 0, 0, 5);
    timer("stalling_cocoa", TORPOR_TCP_COCOA, 0, 5);
    return 0;
}
