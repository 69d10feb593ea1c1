/* Rules, grants, and the link to the access-control server. */

#include <errno.h>
#include <string.h>

#include "support/check.h"
#include "torpor/dtls_access/link.h"

#define NORTH          7
#define REFRESH_SEC    30
#define LEASE_SEC      100
#define LIFETIME_HOURS 49

static uint8_t document[4096], grant[TORPOR_DTLS_GRANT_SIZE(sizeof(document))],
    fetched[sizeof(grant)];
static size_t document_len;
static torpor_dtls_policy_t database;
static torpor_dtls_entry_t kitchen, cellar;
static torpor_dtls_fetch_t fetch;
static torpor_rng_t rng;

static const uint8_t network[16] = { 0x20, 0x01, 0x0d, 0xb8, 0x40 };
static const uint8_t sensor_key[TORPOR_DTLS_KEY_SIZE] = "long-term secret";

static torpor_bytes_t text(const char *words)
{
    return (torpor_bytes_t){ (const uint8_t *)words, strlen(words) };
}

static void put_text(torpor_cbor_writer_t *out, const char *words)
{
    torpor_cbor_put_text(out, words, strlen(words));
}

static void put_array(torpor_cbor_writer_t *out, unsigned count)
{
    torpor_cbor_put_head(out, TORPOR_CBOR_ARRAY, count);
}

static void put_sensor(torpor_cbor_writer_t *out, const char *name, uint32_t generation)
{
    static const uint8_t certificate[1500];

    put_array(out, 8);
    put_text(out, name);
    torpor_cbor_put_bytes(out, network, sizeof(network));
    torpor_cbor_put_int(out, 5684);
    put_array(out, 1);
    torpor_cbor_put_int(out, TORPOR_DTLS_SUITE_CCM_8);
    put_array(out, 1);
    torpor_cbor_put_bytes(out, certificate, sizeof(certificate));
    torpor_cbor_put_bytes(out, "key", 3);
    torpor_cbor_put_int(out, generation);
    torpor_cbor_put_bytes(out, sensor_key, sizeof(sensor_key));
}

static void put_rules(torpor_cbor_writer_t *out)
{
    put_array(out, 3);
    put_array(out, 3);
    torpor_cbor_put_int(out, 4);
    put_text(out, "kitchen");
    torpor_cbor_put_int(out, LIFETIME_HOURS);
    put_array(out, 3);
    torpor_cbor_put_int(out, 0);
    put_text(out, "KITCHEN");
    put_text(out, "*.staff.example");
    put_array(out, 4);
    torpor_cbor_put_int(out, 2);
    put_text(out, "*");
    torpor_cbor_put_bytes(out, network, sizeof(network));
    torpor_cbor_put_int(out, 34);
}

static void make_database(uint32_t generation)
{
    static const uint8_t link_key[TORPOR_DTLS_LINK_KEY_SIZE];
    torpor_cbor_writer_t out = torpor_cbor_writer(document, sizeof(document));

    put_array(&out, 7);
    put_text(&out, "torpor-dtls-access");
    torpor_cbor_put_int(&out, 1);
    put_array(&out, 0);
    put_array(&out, 0);
    put_rules(&out);
    put_array(&out, 2);
    put_sensor(&out, "kitchen", generation);
    put_sensor(&out, "cellar", 0);
    put_array(&out, 1);
    put_array(&out, 4);
    put_text(&out, "north");
    torpor_cbor_put_int(&out, NORTH);
    torpor_cbor_put_bytes(&out, link_key, sizeof(link_key));
    put_array(&out, 1);
    put_text(&out, "kitchen");

    document_len = out.len;
    CHECK_EQ(torpor_dtls_policy_parse(&database, document, document_len), 0);
    torpor_dtls_list_t sensors = database.sensors;
    CHECK(torpor_dtls_next_sensor(&sensors, &kitchen) &&
          torpor_dtls_next_sensor(&sensors, &cellar));
}

TEST(a_suffix_matches_whole_labels_of_printable_names)
{
    make_database(0);
    CHECK(torpor_dtls_may_enter(&database, &kitchen, text("Bob.STAFF.example")));
    CHECK(!torpor_dtls_may_enter(&database, &cellar, text("bob.staff.example")));
    CHECK(!torpor_dtls_may_enter(&database, &kitchen, text("staff.example")));
    CHECK(!torpor_dtls_may_enter(&database, &kitchen, text("flagstaff.example")));
    CHECK(!torpor_dtls_may_enter(&database, &kitchen, text("bob.staff.example.org")));
    CHECK(!torpor_dtls_may_enter(&database, &kitchen, text("a\nb.staff.example")));

    static const char hidden[] = "root\0.staff.example";
    CHECK(!torpor_dtls_may_enter(&database, &kitchen,
                                 (torpor_bytes_t){ (const uint8_t *)hidden, sizeof(hidden) - 1 }));
    CHECK(!torpor_dtls_may_enter(
        &database, &kitchen,
        text("123456789012345678901234567890123456789012345678901.staff.example")));
}

TEST(a_prefix_may_end_inside_a_byte)
{
    make_database(0);
    CHECK(
        torpor_dtls_may_bypass(&database, &cellar, (uint8_t[16]){ 0x20, 0x01, 0x0d, 0xb8, 0x7f }));
    CHECK(
        !torpor_dtls_may_bypass(&database, &cellar, (uint8_t[16]){ 0x20, 0x01, 0x0d, 0xb8, 0x80 }));
}

TEST(a_cut_database_or_another_version_is_refused)
{
    make_database(0);
    for (size_t len = 0; len < document_len; len++) {
        CHECK_EQ(torpor_dtls_policy_parse(&database, document, len), -EBADMSG);
    }
    document[2 + strlen("torpor-dtls-access")] = 2;
    CHECK_EQ(torpor_dtls_policy_parse(&database, document, document_len), -ENOTSUP);
}

static uint32_t expiry_granted(uint32_t gateway, uint32_t hour)
{
    torpor_dtls_policy_t parsed;
    torpor_dtls_entry_t entry;
    int len = torpor_dtls_grant_at(&database, gateway, hour, grant, sizeof(grant));

    CHECK(len > 0 && torpor_dtls_policy_parse(&parsed, grant, (size_t)len) == 0);
    CHECK(torpor_dtls_next_sensor(&parsed.sensors, &entry));
    return entry.expiry;
}

TEST(a_granted_ticket_has_between_half_and_all_of_its_lifetime_left)
{
    make_database(0);
    for (uint32_t hour = 500000; hour < 500000 + 2 * LIFETIME_HOURS; hour++) {
        uint32_t left = expiry_granted(NORTH, hour) - hour;
        CHECK(left > LIFETIME_HOURS / 2 && left <= LIFETIME_HOURS);
        CHECK_EQ(expiry_granted(TORPOR_DTLS_LOCAL_GATEWAY, hour), 0);
    }
}

TEST(a_grant_has_only_its_gateways_sensors_and_no_long_term_key)
{
    torpor_dtls_policy_t parsed;
    torpor_dtls_entry_t entry;

    make_database(0);
    int len = torpor_dtls_grant(&database, NORTH, grant, sizeof(grant));
    CHECK_EQ(torpor_dtls_policy_parse(&parsed, grant, (size_t)len), 0);
    CHECK(!memmem(grant, (size_t)len, sensor_key, sizeof(sensor_key)));
    CHECK(parsed.is_grant && parsed.gateways.left == 0);
    CHECK(torpor_dtls_next_sensor(&parsed.sensors, &entry));
    CHECK(torpor_bytes_equal(entry.name, "kitchen", strlen("kitchen")));
    CHECK(!torpor_dtls_next_sensor(&parsed.sensors, &entry));

    CHECK_EQ(torpor_dtls_grant(&database, NORTH + 1, grant, sizeof(grant)), -ENOENT);
    CHECK_EQ(torpor_dtls_grant(&parsed, TORPOR_DTLS_LOCAL_GATEWAY, fetched, sizeof(fetched)),
             -EINVAL);
}

static void start_link(void)
{
    make_database(0);
    torpor_rng_init(&rng, "link", strlen("link"));
    fetch = (torpor_dtls_fetch_t){ .credential.gateway = { [3] = NORTH },
                                   .buf = fetched,
                                   .size = sizeof(fetched),
                                   .refresh_sec = REFRESH_SEC,
                                   .lease_sec = LEASE_SEC };
}

static torpor_dtls_link_message_t ask(void)
{
    torpor_dtls_link_message_t message;
    uint8_t digest[TORPOR_SHA256_SIZE];
    size_t len = (size_t)torpor_dtls_grant(&database, NORTH, grant, sizeof(grant));

    torpor_sha256(digest, grant, len);
    CHECK_EQ(torpor_dtls_fetch_request(&fetch, 0, &rng, &message), 0);
    CHECK_EQ(torpor_dtls_link_accept(&database, &message), 0);
    CHECK_EQ(
        torpor_dtls_link_answer(&database, &rng, &message, (torpor_bytes_t){ grant, len }, digest),
        0);
    return message;
}

static int take(torpor_dtls_link_message_t answer, uint64_t now)
{
    return torpor_dtls_fetch_receive(&fetch, now, &answer);
}

TEST(a_grant_that_changes_between_pieces_is_fetched_afresh)
{
    start_link();
    CHECK_EQ(take(ask(), 0), -EAGAIN);
    make_database(1);
    CHECK_EQ(take(ask(), 0), -EAGAIN);
    CHECK_EQ(take(ask(), 0), -EAGAIN);
    int len = take(ask(), 0);
    CHECK(len > TORPOR_DTLS_LINK_PIECE);
    CHECK_BYTES(fetched, grant, (size_t)len);
    CHECK_EQ(take(ask(), 0), 0);
    CHECK_EQ(fetch.ask_at, REFRESH_SEC * 1000);
}

TEST(old_answers_and_reflected_requests_do_not_renew_the_lease)
{
    torpor_dtls_link_message_t request;

    start_link();
    CHECK_EQ(take(ask(), 0), -EAGAIN);
    torpor_dtls_link_message_t old = ask();
    CHECK(take(old, 0) > 0);
    CHECK_EQ(take(old, 1), -EBADMSG);
    CHECK_EQ(torpor_dtls_fetch_request(&fetch, 0, &rng, &request), 0);
    CHECK_EQ(take(old, 1), -EBADMSG);
    request.header.type = old.header.type;
    CHECK_EQ(take(request, 1), -EBADMSG);

    CHECK(!torpor_dtls_fetch_lapsed(&fetch, LEASE_SEC * 1000 - 1));
    CHECK(torpor_dtls_fetch_lapsed(&fetch, LEASE_SEC * 1000));
    CHECK_EQ(take(ask(), 0), -EAGAIN);
}

TEST(a_grant_that_does_not_fit_is_refused)
{
    start_link();
    fetch.size = TORPOR_DTLS_LINK_PIECE;
    CHECK_EQ(take(ask(), 0), -EFBIG);
    CHECK_EQ(fetch.lapses_at, 0);
}
