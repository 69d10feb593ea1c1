#include <stdlib.h>

#include "core/store/fixture.h"
#include "support/seeded.h"
#include "torpor/fresh/peer.h"

#define KEY 1

static torpor_fresh_peer_t peer;

static void reboot(const torpor_peer_policy_t *policy)
{
    CHECK_EQ(reopen(), 0);
    CHECK_EQ(torpor_peer_open(&peer, &store, KEY, policy), 0);
}

static void start(const torpor_peer_policy_t *policy)
{
    new_chip(&EMULATED_NRF52, 16384);
    reboot(policy);
}

TEST(order_gives_each_verdict)
{
    CHECK_EQ(torpor_fresh_order(10, 9, 5), TORPOR_REPLAYED);
    CHECK_EQ(torpor_fresh_order(10, 10, 5), TORPOR_DUPLICATE);
    CHECK_EQ(torpor_fresh_order(10, 11, 5), TORPOR_FRESH);
    CHECK_EQ(torpor_fresh_order(10, 15, 5), TORPOR_FRESH);
    CHECK_EQ(torpor_fresh_order(10, 16, 5), TORPOR_TOO_FAR_AHEAD);
    CHECK_EQ(torpor_fresh_order(10, UINT64_MAX, UINT64_MAX), TORPOR_FRESH);
    CHECK_EQ(torpor_fresh_order(UINT64_MAX, 0, UINT64_MAX), TORPOR_REPLAYED);
}

TEST(age_has_both_limits_past_2038_and_2106)
{
    static const uint64_t times[] = { 1800000000, INT32_MAX, UINT32_MAX, UINT64_MAX - 11 };

    for (unsigned i = 0; i < 4; i++) {
        CHECK_EQ(torpor_fresh_age(times[i], times[i] - 61, 60, 10), TORPOR_TOO_OLD);
        CHECK_EQ(torpor_fresh_age(times[i], times[i] - 60, 60, 10), TORPOR_FRESH);
        CHECK_EQ(torpor_fresh_age(times[i], times[i] + 10, 60, 10), TORPOR_FRESH);
        CHECK_EQ(torpor_fresh_age(times[i], times[i] + 11, 60, 10), TORPOR_FROM_FUTURE);
    }
    CHECK_EQ(torpor_fresh_age(UINT64_C(1) << 32, 0, 60, 10), TORPOR_TOO_OLD);
}

TEST(verdicts_have_distinct_names)
{
    for (torpor_verdict_t one = TORPOR_FRESH; one <= TORPOR_FROM_FUTURE; one++) {
        for (torpor_verdict_t other = one + 1; other <= TORPOR_FROM_FUTURE + 1; other++) {
            CHECK(strcmp(torpor_verdict_name(one), torpor_verdict_name(other)) != 0);
        }
    }
}

TEST(recovery_finds_the_nearest_number)
{
    for (int highest = 0; highest < 100; highest++) {
        for (int low = 0; low < 16; low++) {
            int nearest = low;
            while (abs(nearest + 16 - highest) <= abs(nearest - highest)) {
                nearest += 16;
            }
            CHECK_EQ(torpor_fresh_recover(highest, low, 4), nearest);
        }
    }
    CHECK_EQ(torpor_fresh_recover(0x1fffe, 1, 16), 0x20001);
    CHECK_EQ(torpor_fresh_recover(0x20001, 0xfffe, 16), 0x1fffe);
    CHECK_EQ(torpor_fresh_recover(0x1fffffffe, 1, 32), 0x200000001);
    CHECK(torpor_fresh_recover(UINT64_MAX, 1, 16) == UINT64_MAX - 0xfffe);
}

TEST(a_peer_agrees_with_a_list_of_every_accepted_number)
{
    static const uint8_t windows[] = { 0, 1, 2, 32, 64 };
    static bool accepted[100000];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof(windows); i++) {
        const torpor_peer_policy_t policy = { .max_jump = 70, .reserve = 9, .window = windows[i] };
        uint64_t highest = 0;
        memset(accepted, false, sizeof(accepted));
        accepted[0] = true;
        start(&policy);
        while (highest < 99000) {
            uint64_t number = highest + seeded_below(&seed, seeded_below(&seed, 8) ? 75 : 150);
            number = number < 70 ? 0 : number - 70;
            torpor_verdict_t wanted = accepted[number] ? TORPOR_DUPLICATE : TORPOR_FRESH;
            if (number < highest && highest - number >= policy.window) {
                wanted = TORPOR_REPLAYED;
            }
            if (number > highest + policy.max_jump) {
                wanted = TORPOR_TOO_FAR_AHEAD;
            }
            CHECK_EQ(torpor_peer_check(&peer, number), wanted);
            CHECK_EQ(torpor_peer_accept(&peer, number), wanted == TORPOR_FRESH ? 0 : -EALREADY);
            if (wanted == TORPOR_FRESH) {
                accepted[number] = true;
                highest = number > highest ? number : highest;
            }
        }
    }
}

TEST(a_reboot_refuses_at_most_the_reserve_of_new_messages)
{
    for (uint16_t reserve = 0; reserve <= 15; reserve += 15) {
        const torpor_peer_policy_t policy = { .max_jump = 100, .reserve = reserve, .window = 8 };
        start(&policy);
        CHECK_EQ(torpor_peer_accept(&peer, 5), 0);
        reboot(&policy);
        for (uint64_t number = 0; number <= 5U + reserve; number++) {
            CHECK(torpor_peer_check(&peer, number) != TORPOR_FRESH);
        }
        CHECK_EQ(torpor_peer_accept(&peer, 6 + reserve), 0);
    }
}

TEST(a_number_that_flash_does_not_cover_is_not_accepted)
{
    const torpor_peer_policy_t policy = { .max_jump = 100 };

    start(&policy);
    chip->veto = true;
    CHECK_EQ(torpor_peer_accept(&peer, 5), -EAGAIN);
    CHECK_EQ(torpor_peer_highest(&peer), 0);
    chip->veto = false;
    CHECK_EQ(torpor_peer_accept(&peer, 5), 0);
}

TEST(resynchronising_jumps_any_distance_and_never_back)
{
    const torpor_peer_policy_t policy = { .max_jump = 100, .reserve = 50, .window = 8 };

    start(&policy);
    CHECK_EQ(torpor_peer_check(&peer, 5000), TORPOR_TOO_FAR_AHEAD);
    CHECK_EQ(torpor_peer_resynchronise(&peer, 5000), 0);
    CHECK_EQ(torpor_peer_resynchronise(&peer, 10), 0);
    CHECK_EQ(torpor_peer_check(&peer, 11), TORPOR_REPLAYED);
    CHECK_EQ(torpor_peer_check(&peer, 4999), TORPOR_DUPLICATE);
    CHECK_EQ(torpor_peer_accept(&peer, 5001), 0);

    CHECK_EQ(torpor_peer_resynchronise(&peer, UINT64_MAX - 1), 0);
    CHECK_EQ(torpor_peer_accept(&peer, UINT64_MAX), 0);
    reboot(&policy);
    CHECK(torpor_peer_highest(&peer) == UINT64_MAX);
}

TEST(a_peer_that_did_not_open_refuses_everything)
{
    const torpor_peer_policy_t wide = { .max_jump = 100, .window = TORPOR_PEER_WINDOW_MAX + 1 };
    const torpor_peer_policy_t policy = { .max_jump = 100, .window = 8 };

    start(&policy);
    CHECK_EQ(torpor_peer_open(&peer, &store, KEY, &wide), -EINVAL);
    CHECK_EQ(torpor_peer_accept(&peer, 1), -EALREADY);
    put_text(KEY, "longer than a number");
    CHECK_EQ(torpor_peer_open(&peer, &store, KEY, &policy), -EBADMSG);
    CHECK_EQ(torpor_peer_accept(&peer, 1), -EALREADY);
    CHECK_EQ(torpor_peer_accept(&peer, UINT64_MAX - 1), -EALREADY);
}

TEST(a_peer_without_a_store_lives_in_ram)
{
    const torpor_peer_policy_t policy = { .max_jump = 100, .reserve = 9, .window = 8 };

    CHECK_EQ(torpor_peer_open(&peer, NULL, 0, &policy), 0);
    CHECK_EQ(torpor_peer_accept(&peer, 0), -EALREADY);
    CHECK_EQ(torpor_peer_accept(&peer, 3), 0);
    CHECK_EQ(torpor_peer_accept(&peer, 1), 0);
    CHECK_EQ(torpor_peer_check(&peer, 1), TORPOR_DUPLICATE);
}
