/*
 * SPDX-License-Identifier: MIT
 */

/* The reader's own key, and the search for a topic's key in the grants that the broker holds. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/store/keys.h"

#if WITH_PRIVATE

#  define GRANT_PATH  "ps/grant/"
#  define READER_HEX  (2 * TORPOR_FINGERPRINT_SIZE)
#  define PART_DIGITS 3

static int _create(torpor_reader_t *reader, torpor_store_t *store, torpor_rng_t *rng)
{
    int result = torpor_ecdh_generate(TORPOR_CURVE_25519, reader->secret, reader->point, rng);

    return result < 0 ?
               result :
               torpor_store_put(store, TORPOR_KEYS_READER, reader->secret, sizeof(reader->secret));
}

int torpor_reader_open(torpor_reader_t *reader, torpor_store_t *store, torpor_rng_t *rng)
{
    int result =
        torpor_store_get(store, TORPOR_KEYS_READER, reader->secret, sizeof(reader->secret));

    if (result == sizeof(reader->secret)) {
        result = torpor_ecdh_public(TORPOR_CURVE_25519, reader->point, reader->secret);
    }
    else if (result == -ENOENT) {
        result = _create(reader, store, rng);
    }
    else if (result >= 0 || result == -ENOBUFS) {
        result = -EBADMSG;
    }
    if (result < 0) {
        torpor_wipe(reader, sizeof(*reader));
    }
    return result;
}

void torpor_reader_text(char text[TORPOR_READER_TEXT_SIZE], const torpor_reader_t *reader)
{
    uint8_t check[TORPOR_READER_CHECK_SIZE];

    torpor_fingerprint(check, sizeof(check), reader->point, sizeof(reader->point));
    torpor_hex_encode(text, reader->point, sizeof(reader->point));
    torpor_hex_encode(text + 2 * sizeof(reader->point), check, sizeof(check));
}

static int32_t _fetch_part(torpor_subscriber_t *subscriber, const uint8_t *identity, unsigned part)
{
    const torpor_reader_t *reader = subscriber->config->reader;
    char path[sizeof(GRANT_PATH "//") + TORPOR_IDENTITY_HEX + READER_HEX + PART_DIGITS];
    char end[READER_HEX + 1 + PART_DIGITS];
    uint8_t fingerprint[TORPOR_FINGERPRINT_SIZE];
    size_t len = READER_HEX;
    torpor_fetch_t fetch = {
        .path = path,
        .buf = subscriber->succession,
        .size = sizeof(subscriber->succession),
    };

    torpor_fingerprint(fingerprint, sizeof(fingerprint), reader->point, sizeof(reader->point));
    torpor_hex_encode(end, fingerprint, sizeof(fingerprint));
    end[len++] = '/';
    for (unsigned unit = part >= 100 ? 100 : part >= 10 ? 10 : 1; unit > 0; unit /= 10) {
        end[len++] = (char)('0' + part / unit % 10);
    }
    torpor_identity_path(path, GRANT_PATH, identity, (torpor_bytes_t){ (uint8_t *)end, len });
    int32_t result = torpor_subscriber_fetch(subscriber, &fetch);
    return result == -EMSGSIZE ? 0 : result;
}

/* A key is recognised by the reading's signed check, so a grant's signature does not matter here. */
int torpor_subscriber_find_topic_key(torpor_subscriber_t *subscriber,
                                     torpor_subscription_t *subscription, torpor_bytes_t object)
{
    const torpor_reader_t *reader = subscriber->config->reader;
    torpor_private_t reading;
    torpor_cose_t cose;

    if (!reader || torpor_cose_parse(&cose, object) < 0 ||
        torpor_private_parse(&reading, &cose) < 0) {
        return TORPOR_REFUSED_PRIVATE;
    }
    for (unsigned part = 0; part < TORPOR_GRANTS_MAX; part++) {
        int32_t len = _fetch_part(subscriber, subscription->lineage.identity, part);
        torpor_cose_t signed_grant;
        torpor_grant_t grant;

        if (len < 0) {
            return len == -ENOENT || len == -EPROTO ? TORPOR_REFUSED_PRIVATE : (int)len;
        }
        torpor_bytes_t bytes = { subscriber->succession, (size_t)len };
        if (torpor_cose_parse(&signed_grant, bytes) == 0 &&
            torpor_grant_parse(&grant, &signed_grant) == 0 &&
            torpor_grant_find(subscription->topic_key, &grant, reader->secret, &reading) == 0) {
            return ACCEPTED;
        }
    }
    return TORPOR_REFUSED_PRIVATE;
}

#endif
