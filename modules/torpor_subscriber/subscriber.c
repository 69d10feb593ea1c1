/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/subscriber/links.h"

static bool _due(const torpor_subscriber_t *subscriber, uint32_t at)
{
    return torpor_time_left(subscriber->now, at) == 0;
}

static void _report(const torpor_subscriber_t *subscriber,
                    const torpor_subscription_t *subscription, int result)
{
    if (result >= 0 && result != ACCEPTED && subscriber->config->refuse) {
        subscriber->config->refuse(subscriber->config->context, subscription,
                                   (torpor_refusal_t)result);
    }
}

int torpor_subscriber_open(torpor_subscriber_t *subscriber,
                           const torpor_subscriber_config_t *config, uint32_t now)
{
    if (config->refresh == 0 || config->refresh > INT32_MAX || config->subscription_count == 0 ||
        config->subscription_count > TORPOR_SUBSCRIBER_TOPICS_MAX) {
        return -EINVAL;
    }
    memset(subscriber, 0, sizeof(*subscriber));
    memset(config->subscriptions, 0, config->subscription_count * sizeof(torpor_subscription_t));
    subscriber->config = config;
    subscriber->discover_at = now;
    return config->store ? torpor_subscriber_load(subscriber) : 0;
}

static void _found(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE], const char *name)
{
    torpor_subscriber_t *subscriber = context;
    torpor_subscription_t fresh = { .due = subscriber->now, .listed = true, .seen = true };
    torpor_subscription_t *unused = NULL;

    if (subscriber->config->trusted_count > 0 && !torpor_subscriber_trusts(subscriber, identity)) {
        return;
    }
    memcpy(fresh.lineage.identity, identity, TORPOR_IDENTITY_SIZE);
    memcpy(fresh.name, name, strlen(name));
    FOR_EACH_SUBSCRIPTION(each, subscriber)
    {
        if (!torpor_subscription_is_of(each, identity)) {
            unused = unused || each->name[0] ? unused : each;
        }
        else if (strcmp(each->name, name) == 0) {
            each->due = each->listed ? each->due : subscriber->now;
            each->listed = each->seen = true;
            return;
        }
        else if (each->has_key) {
            fresh.lineage = each->lineage;
            fresh.has_key = true;
        }
    }
    if (unused) {
        *unused = fresh;
    }
    else {
        _report(subscriber, &fresh, TORPOR_REFUSED_NO_ROOM);
    }
}

static void _feed(void *links, torpor_bytes_t block)
{
    torpor_links_feed(links, block);
}

/* Reads the links to all topics, or to those of `identity`. */
static int _read_listing(torpor_subscriber_t *subscriber, const uint8_t *identity)
{
    char narrowing[sizeof("ep=") + TORPOR_IDENTITY_HEX];
    torpor_links_t links = { .visit = _found, .context = subscriber };
    torpor_fetch_t fetch = {
        .path = "ps",
        .queries = { "rt=core.ps.data", identity ? narrowing : NULL },
        .take = _feed,
        .context = &links,
        .size = TORPOR_SUBSCRIBER_LISTING_MAX,
    };

    if (identity) {
        torpor_identity_path(narrowing, "ep=", identity, torpor_text(""));
    }
    int32_t len = torpor_subscriber_fetch(subscriber, &fetch);
    return len >= 0 || len == -ENOENT ? 0 : (int)len;
}

static int _discover(torpor_subscriber_t *subscriber)
{
    const torpor_subscriber_config_t *config = subscriber->config;

    FOR_EACH_SUBSCRIPTION(each, subscriber)
    {
        each->seen = false;
    }
    int result = config->trusted_count == 0 ? _read_listing(subscriber, NULL) : 0;
    for (size_t i = 0; i < config->trusted_count && result == 0; i++) {
        result = _read_listing(subscriber, config->trusted[i]);
    }
    if (result < 0) {
        return result;
    }
    /* A pin outlasts its topic, or the broker could make it forget by hiding the topic once. */
    FOR_EACH_SUBSCRIPTION(each, subscriber)
    {
        each->listed = each->seen;
        if (!each->seen && each->highest == 0 && !each->key_saved) {
            *each = (torpor_subscription_t){ 0 };
        }
    }
    subscriber->discover_at = subscriber->now + config->refresh;
    return 0;
}

/* Judges the `len` bytes in `object`. A wrong signature may be a new key's, and a private reading a new epoch's. */
static int _judge(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription, size_t len)
{
    torpor_bytes_t object = { subscriber->object, len };
    int result = torpor_subscriber_accept(subscriber, subscription, object);

    if (result == TORPOR_REFUSED_SIGNATURE) {
        result = torpor_subscriber_update_key(subscriber, subscription, true);
        result = result == ACCEPTED ? torpor_subscriber_accept(subscriber, subscription, object) :
                                      result;
    }
    if (WITH_PRIVATE && result == TORPOR_REFUSED_PRIVATE) {
        result = torpor_subscriber_find_topic_key(subscriber, subscription, object);
        result = result == ACCEPTED ? torpor_subscriber_accept(subscriber, subscription, object) :
                                      result;
    }
    return result;
}

static int _observe(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription)
{
    char path[sizeof(TORPOR_DATA_PATH "/") + TORPOR_IDENTITY_HEX + TORPOR_NAME_MAX];
    torpor_fetch_t fetch = {
        .path = path,
        .observed = subscription,
        .buf = subscriber->object,
        .size = sizeof(subscriber->object),
    };
    int result = torpor_subscriber_update_key(subscriber, subscription, false);

    if (result != ACCEPTED) {
        return result;
    }
    torpor_identity_path(path, TORPOR_DATA_PATH, subscription->lineage.identity,
                         torpor_text(subscription->name));
    int32_t len = torpor_subscriber_fetch(subscriber, &fetch);
    if (len < 0) {
        return len == -EMSGSIZE ? TORPOR_REFUSED_MALFORMED : (int)len;
    }
    return _judge(subscriber, subscription, (size_t)len);
}

/* Trouble with one topic must not hold up the others; only a silent broker ends the round. */
static int _settle(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription, int result)
{
    _report(subscriber, subscription, result);
    if (result >= 0 || result == -ENOENT || result == -EPROTO) {
        return 0;
    }
    subscription->due = subscriber->now + (result == -EAGAIN);
    return result == -EAGAIN ? 0 : result;
}

static int _work(torpor_subscriber_t *subscriber)
{
    torpor_subscription_t *doubted = subscriber->doubted;
    int result = 0;

    if (doubted) {
        subscriber->doubted = NULL;
        result = _settle(subscriber, doubted, _judge(subscriber, doubted, subscriber->doubted_len));
    }
    if (result == 0 && _due(subscriber, subscriber->discover_at)) {
        result = _discover(subscriber);
    }
    /* What was read of a listing that changed or went wrong is still good. */
    int listing_error = result == -EAGAIN || result == -EPROTO || result == -EMSGSIZE ? result : 0;
    result -= listing_error;

    FOR_EACH_SUBSCRIPTION(each, subscriber)
    {
        if (result == 0 && each->listed && _due(subscriber, each->due)) {
            each->due = subscriber->now + subscriber->config->refresh;
            result = _settle(subscriber, each, _observe(subscriber, each));
        }
    }
    return result < 0 ? result : listing_error;
}

uint32_t torpor_subscriber_poll(torpor_subscriber_t *subscriber, uint32_t now, uint64_t time)
{
    subscriber->now = now;
    subscriber->time = time;
    if (subscriber->backoff > 0 && !_due(subscriber, subscriber->retry_at)) {
        return torpor_time_left(now, subscriber->retry_at);
    }
    subscriber->polling = true;
    subscriber->error = _work(subscriber);
    subscriber->polling = false;
    if (subscriber->error < 0) {
        subscriber->backoff = torpor_backoff(subscriber->backoff, CONFIG_TORPOR_SUBSCRIBER_RETRY,
                                             subscriber->config->refresh);
        subscriber->retry_at = now + subscriber->backoff;
        return subscriber->backoff;
    }
    subscriber->backoff = 0;

    uint32_t wait = torpor_time_left(now, subscriber->discover_at);
    FOR_EACH_SUBSCRIPTION(each, subscriber)
    {
        if (each->listed && torpor_time_left(now, each->due) < wait) {
            wait = torpor_time_left(now, each->due);
        }
    }
    return wait;
}

/* Keeps an object until the next poll has looked for a new key. Without room, it is fetched anew. */
static void _doubt(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription,
                   torpor_bytes_t object)
{
    if (subscriber->polling || subscriber->doubted) {
        subscription->due = subscriber->now;
        return;
    }
    memcpy(subscriber->object, object.data, object.len);
    subscriber->doubted = subscription;
    subscriber->doubted_len = object.len;
}

bool torpor_subscriber_notified(torpor_subscriber_t *subscriber, const torpor_coap_t *message,
                                uint32_t now, uint64_t time)
{
    torpor_subscription_t *subscription = torpor_subscriber_observed(subscriber, message);

    /* An error ends the observation; the next refresh finds out whether the topic is still there. */
    if (!subscription || !subscription->listed || message->code != TORPOR_COAP_CONTENT) {
        return subscription && subscription->listed;
    }
    subscriber->now = now;
    subscriber->time = time;
    if (!torpor_subscriber_is_whole(message)) {
        subscription->due = now;
        return true;
    }
    int result = torpor_subscriber_accept(subscriber, subscription, message->payload);
    if (result == TORPOR_REFUSED_SIGNATURE || (WITH_PRIVATE && result == TORPOR_REFUSED_PRIVATE)) {
        _doubt(subscriber, subscription, message->payload);
        return true;
    }
    if (result == ACCEPTED) {
        subscription->due = now + subscriber->config->refresh;
    }
    _report(subscriber, subscription, result);
    return true;
}
