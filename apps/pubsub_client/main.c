/*
 * SPDX-License-Identifier: MIT
 */

/* Prints every reading of a broker's sensors, once it has verified it. */

#include <stdio.h>
#include <string.h>

#include "fmt.h"
#include "net/sock/util.h"
#include "reader.h"
#include "shell.h"
#include "thread.h"
#include "torpor/coap/body.h"
#include "torpor/store/riot.h"
#include "torpor/subscriber/riot.h"

#define ADDRESS_SIZE 64
#define TRUSTED_MAX  8
#define LINE_SIZE    352
#define STACK_SIZE   (THREAD_STACKSIZE_DEFAULT + 3584)

static torpor_udp_subscriber_t _subscriber;
static sock_udp_ep_t _brokers[2]; /* the broker, and its standby if there is one */

static const char *_standing(const torpor_delivery_t *delivery)
{
#ifdef MODULE_TORPOR_SUBSCRIBER_PRIVATE
    static char text[sizeof("decrypted, first use")];

    if (delivery->decrypted) {
        snprintf(text, sizeof(text), "decrypted, %s", torpor_trust_text(delivery->trust));
        return text;
    }
#endif
    return torpor_trust_text(delivery->trust);
}

static void _print_topic(const torpor_subscription_t *subscription)
{
    char identity[TORPOR_IDENTITY_HEX + 1];

    torpor_identity_text(identity, subscription->lineage.identity);
    printf("%s/%s ", identity, subscription->name);
}

static void _deliver(void *context, const torpor_delivery_t *delivery)
{
    const torpor_record_t *record = delivery->record;
    char value[TORPOR_VALUE_TEXT_SIZE];
    char counter[sizeof("18446744073709551615")] = "";
    char age[sizeof(counter) + sizeof(" s")] = "unknown";

    (void)context;
    torpor_value_text(value, &record->value);
    fmt_u64_dec(counter, record->counter);
    if (delivery->age_known) {
        snprintf(age + fmt_s64_dec(age, delivery->age), sizeof(" s"), " s");
    }
    _print_topic(delivery->subscription);
    printf("#%s %.*s %s%s%.*s: verified, %s, age %s\n", counter, (int)record->name.len,
           (const char *)record->name.data, value, record->unit.len ? " " : "",
           (int)record->unit.len, record->unit.len ? (const char *)record->unit.data : "",
           _standing(delivery), age);
}

static void _refuse(void *context, const torpor_subscription_t *subscription, torpor_refusal_t why)
{
    (void)context;
    if (IS_USED(MODULE_TORPOR_SUBSCRIBER_PRIVATE) && why == TORPOR_REFUSED_PRIVATE) {
        _print_topic(subscription);
        puts("verified, private");
    }
    else if (why != TORPOR_REFUSED_DUPLICATE) {
        _print_topic(subscription);
        printf("refused: %s\n", torpor_refusal_text(why));
    }
}

static void *_run(void *unused)
{
    for (int last = 0, in_use = 0;;) {
        int error = torpor_udp_subscriber_step(&_subscriber);
        if (error < 0 && last == 0) {
            puts("the broker does not answer as it should; trying again");
        }
        if (error < 0 && _brokers[1].family != AF_UNSPEC) {
            in_use = !in_use;
            if (torpor_udp_subscriber_move(&_subscriber, &_brokers[in_use]) < 0) {
                puts("error: the other broker's address cannot be used");
                break;
            }
        }
        last = error;
    }
    return unused;
}

/* An address, or two with a comma between */
static bool _parse_brokers(const char *text)
{
    char first[ADDRESS_SIZE];
    int len = (int)strcspn(text, ",");

    _brokers[1].family = AF_UNSPEC;
    return snprintf(first, sizeof(first), "%.*s", len, text) < ADDRESS_SIZE &&
           sock_udp_str2ep(&_brokers[0], first) == 0 &&
           (text[len] == '\0' || sock_udp_str2ep(&_brokers[1], text + len + 1) == 0);
}

static int _watch(int argc, char **argv)
{
    static torpor_subscription_t subscriptions[TOPICS];
    static uint8_t trusted[TRUSTED_MAX][TORPOR_IDENTITY_SIZE];
    static char stack[STACK_SIZE];
    static bool started;

    if (started) {
        puts("error: already watching; reboot to change the broker");
        return 1;
    }
    bool usable = argc >= 2 && argc - 2 <= TRUSTED_MAX && _parse_brokers(argv[1]);
    for (int i = 2; usable && i < argc; i++) {
        usable = torpor_identity_parse(trusted[i - 2], torpor_text(argv[i]));
    }
    if (!usable) {
        puts("error: use watch [<IPv6 address>][:<port>][,<standby>] [<up to 8 trusted "
             "identities>]");
        return 1;
    }

    torpor_subscriber_config_t config = {
        .subscriptions = subscriptions,
        .subscription_count = TOPICS,
        .refresh = REFRESH_SECONDS,
        .store = torpor_store_system(),
        .trusted = (const uint8_t(*)[TORPOR_IDENTITY_SIZE])trusted,
        .trusted_count = argc - 2,
        .deliver = _deliver,
        .refuse = _refuse,
#ifdef MODULE_TORPOR_SUBSCRIBER_PRIVATE
        .reader = reader_key(),
#endif
    };
    int result = torpor_store_system_error();
    if (result < 0 || (result = torpor_udp_subscriber_open(&_subscriber, &config, _brokers)) < 0) {
        printf("error: %s\n", torpor_store_strerror(result));
        return 1;
    }
    started = true;
    puts("watching");
    thread_create(stack, sizeof(stack), THREAD_PRIORITY_MAIN + 1, 0, _run, NULL, "subscriber");
    return 0;
}

SHELL_COMMAND(watch, "Verify and print a broker's readings", _watch);

int main(void)
{
    static char line[LINE_SIZE];

    puts("client: up");
#ifdef BROKER
    _watch(2, (char *[]){ "watch", BROKER });
#endif
    shell_run(NULL, line, sizeof(line));
    return 0;
}
