/*
 * SPDX-License-Identifier: MIT
 */

/* Finds an identity's current key. Nothing that the broker says of it is taken on trust. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define KEY_PATH "ps/key/"

/* Fetches succession `number` or, with 0, the key. */
static int32_t _fetch(torpor_subscriber_t *subscriber, const uint8_t *identity, unsigned number)
{
    char path[sizeof(KEY_PATH "/00") + TORPOR_IDENTITY_HEX];
    const char digits[] = { (char)('0' + number / 10), (char)('0' + number % 10), '\0' };
    torpor_fetch_t fetch = {
        .path = path,
        .buf = subscriber->succession,
        .size = sizeof(subscriber->succession),
    };

    torpor_identity_path(path, KEY_PATH, identity,
                         torpor_text(number > 0 ? digits + (number < 10) : ""));
    int32_t len = torpor_subscriber_fetch(subscriber, &fetch);
    return len == -EMSGSIZE ? 0 : len;
}

static int _fetch_succession(torpor_subscriber_t *subscriber, torpor_succession_t *succession,
                             const uint8_t *identity, unsigned number)
{
    int32_t len = number > TORPOR_SUCCESSIONS_MAX ? -ENOENT : _fetch(subscriber, identity, number);
    torpor_cose_t cose;

    if (len < 0) {
        return (int)len;
    }
    bool good =
        torpor_cose_parse(&cose, (torpor_bytes_t){ subscriber->succession, (size_t)len }) == 0 &&
        torpor_succession_verify(succession, &cose, subscriber->scratch,
                                 sizeof(subscriber->scratch)) >= 0;
    return good ? ACCEPTED : TORPOR_REFUSED_KEY;
}

/* The first key is the previous one of the first succession or, without one, the current one. */
static int _start(torpor_subscriber_t *subscriber, torpor_lineage_t *lineage,
                  const uint8_t *identity)
{
    torpor_succession_t first;
    int result = _fetch_succession(subscriber, &first, identity, 1);

    if (result == -ENOENT) {
        int32_t len = _fetch(subscriber, identity, 0);
        if (len < 0) {
            return (int)len;
        }
        torpor_cbor_reader_t reader = torpor_cbor_reader(subscriber->succession, (size_t)len);
        result =
            torpor_public_key_get(&reader, &first.previous) == 0 ? ACCEPTED : TORPOR_REFUSED_KEY;
    }
    if (result != ACCEPTED) {
        return result;
    }
    torpor_lineage_start(lineage, &first.previous);
    return memcmp(lineage->identity, identity, TORPOR_IDENTITY_SIZE) == 0 ? ACCEPTED :
                                                                            TORPOR_REFUSED_KEY;
}

/* Follows the broker's successions up to number `last`, or to their end. */
static int _follow(torpor_subscriber_t *subscriber, torpor_lineage_t *lineage, unsigned last)
{
    torpor_succession_t succession;
    int result = ACCEPTED;

    while (result == ACCEPTED && lineage->number < last) {
        result =
            _fetch_succession(subscriber, &succession, lineage->identity, lineage->number + 1U);
        if (result == ACCEPTED && torpor_lineage_follow(lineage, &succession) != 0) {
            result = TORPOR_REFUSED_KEY;
        }
    }
    return result == -ENOENT ? ACCEPTED : result;
}

/* Anyone can make a chain that contradicts the pin; only a key's holder can make a good one. */
static bool _forked(torpor_subscriber_t *subscriber, const torpor_lineage_t *pinned)
{
    torpor_lineage_t served;

    return pinned->number > 0 && _start(subscriber, &served, pinned->identity) == ACCEPTED &&
           _follow(subscriber, &served, pinned->number) == ACCEPTED &&
           served.number == pinned->number && !torpor_public_key_equal(&served.key, &pinned->key);
}

int torpor_subscriber_update_key(torpor_subscriber_t *subscriber,
                                 torpor_subscription_t *subscription, bool audit)
{
    torpor_lineage_t lineage = subscription->lineage;
    int result = subscription->has_key ?
                     ACCEPTED :
                     _start(subscriber, &lineage, subscription->lineage.identity);

    if (result != ACCEPTED) {
        return result;
    }
    result = _follow(subscriber, &lineage, TORPOR_SUCCESSIONS_MAX);
    bool moved = !subscription->has_key || lineage.number > subscription->lineage.number;

    /* A first key is kept only with its whole chain: it may be a retired one. */
    if (result == ACCEPTED || subscription->has_key) {
        torpor_subscriber_share_key(subscriber, &lineage);
    }
    if (!moved && result >= 0 && (audit || result != ACCEPTED) && _forked(subscriber, &lineage)) {
        return TORPOR_REFUSED_FORK;
    }
    return result;
}
