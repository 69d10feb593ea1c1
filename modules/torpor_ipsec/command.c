/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "names.h"

#define ADDRESS_BITS 128

static const char _usage[] =
    "ipsec list\n"
    "ipsec drops\n"
    "ipsec peer N ADDRESS SUITE [ike] [tunnel] [udp] [esn] [standard] [torpor-only]\n"
    "           [no-replay-check] [local ADDRESS]\n"
    "ipsec key N in|out SPI HEX\n"
    "ipsec key N out SPI new\n"
    "ipsec rule N protect PEER|bypass|discard [remote PREFIX] [local PREFIX]\n"
    "           [udp|tcp|icmp|protocol N] [remote-port N] [local-port N]\n"
    "ipsec delete peer|rule N\n";

/* The index of the next word in `names`, or -1. */
static int _choose(torpor_words_t *words, const char *const *names, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (names[i] && torpor_words_take(words, names[i])) {
            return (int)i;
        }
    }
    return -1;
}

static unsigned _peer_number(const torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    return torpor_words_number(words, "the peer", 0, ipsec->peer_count - 1);
}

static unsigned _rule_number(const torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    return torpor_words_number(words, "the rule", 0, ipsec->rule_count - 1);
}

static const char *_peer_error(int result)
{
    switch (result) {
    case -ENOTSUP:
        return "that suite, flag or IKE is not built in";
    case -EINVAL:
        return "the address must be unicast, AH cannot go in UDP, and no-replay-check cannot go "
               "with CCM, ike or esn";
    case -EBUSY:
        return "IKE already serves another peer";
    default:
        return NULL;
    }
}

static int _peer(torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    torpor_ipsec_settings_t settings = { 0 };
    unsigned index = _peer_number(ipsec, words);

    torpor_words_address(words, settings.address);
    int suite = _choose(words, torpor_ipsec_suite_names, TORPOR_IPSEC_SUITES);
    if (suite < 0) {
        torpor_words_expected(words,
                              "ccm8, ccm12, ccm16, or cbc- or ah- with sha1, xcbc or sha256");
    }
    settings.suite = suite;
    while (torpor_words_more(words)) {
        int bit = _choose(words, torpor_ipsec_flag_names, FLAG_COUNT);
        if (bit >= 0) {
            settings.flags |= 1u << bit;
        }
        else if (torpor_words_take(words, "local")) {
            torpor_words_address(words, settings.local);
        }
        else {
            torpor_words_expected(
                words, "ike, tunnel, udp, esn, standard, torpor-only, no-replay-check or local");
        }
    }
    int result = words->failed ? 0 : torpor_ipsec_set_peer(ipsec, index, &settings);
    return torpor_words_conclude(words, result, _peer_error(result));
}

static const char *_key_error(int result)
{
    switch (result) {
    case -ENOENT:
        return "that peer is not set, or is keyed by IKE";
    case -EPERM:
        return "RFC 8221 forbids static keys with CCM: use ike, or torpor-only between Torpor "
               "nodes";
    case -EACCES:
        return "an outbound CCM key must be made here: write 'new' in its place";
    case -EEXIST:
        return "another association has this key or SPI";
    case -ENODEV:
        return "the random generator has no seed";
    default:
        return NULL;
    }
}

static int _make_key(torpor_ipsec_t *ipsec, torpor_words_t *words, unsigned index, uint32_t spi,
                     uint8_t key[TORPOR_IPSEC_KEY_MAX])
{
    int len =
        torpor_words_end(words) ? torpor_ipsec_make_key(ipsec, index, spi, key, ipsec->rng) : 0;

    for (int i = 0; i < len; i++) {
        words->console->print("%s%02x%s", i ? "" : "key ", key[i], i + 1 < len ? "" : "\n");
    }
    return len;
}

static int _key(torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    static const char *const directions[] = {
        [TORPOR_IPSEC_OUT] = "out", [TORPOR_IPSEC_IN] = "in"
    };
    uint8_t key[TORPOR_IPSEC_KEY_MAX];
    unsigned index = _peer_number(ipsec, words);
    int direction = _choose(words, directions, 2);
    int result;

    if (direction < 0) {
        torpor_words_expected(words, "in or out");
    }
    uint32_t spi = torpor_words_number(words, "the SPI", TORPOR_IPSEC_SPI_MIN, UINT32_MAX);
    if (direction == TORPOR_IPSEC_OUT && torpor_words_take(words, "new")) {
        result = _make_key(ipsec, words, index, spi, key);
    }
    else {
        size_t len = torpor_words_key(words, key, TORPOR_AES_KEY_SIZE, sizeof(key));
        result = torpor_words_end(words) ?
                     torpor_ipsec_set_key(ipsec, index, direction, spi, key, len) :
                     0;
    }
    torpor_wipe(key, sizeof(key));
    if (result == -EMSGSIZE) {
        torpor_ipsec_suite_t suite = ipsec->peers[index].settings.suite;
        words->console->print("error: a key for %s has %u bytes\n", torpor_ipsec_suite_names[suite],
                              (unsigned)torpor_ipsec_key_size(suite));
        return 1;
    }
    return torpor_words_conclude(words, result, _key_error(result));
}

static bool _take_protocol(torpor_words_t *words, uint8_t *protocol)
{
    for (unsigned i = 0; i < PROTOCOL_NAME_COUNT; i++) {
        if (torpor_words_take(words, torpor_ipsec_protocol_names[i].name)) {
            *protocol = torpor_ipsec_protocol_names[i].number;
            return true;
        }
    }
    if (!torpor_words_take(words, "protocol")) {
        return false;
    }
    *protocol = torpor_words_number(words, "the protocol", 1, UINT8_MAX);
    return true;
}

static void _read_selector(torpor_words_t *words, torpor_ipsec_selector_t *selector)
{
    while (torpor_words_more(words)) {
        if (torpor_words_take(words, "remote")) {
            torpor_words_prefix(words, &selector->remote);
        }
        else if (torpor_words_take(words, "local")) {
            torpor_words_prefix(words, &selector->local);
            selector->has_local = true;
        }
        else if (torpor_words_take(words, "remote-port")) {
            selector->remote_port = torpor_words_number(words, "the port", 1, UINT16_MAX);
        }
        else if (torpor_words_take(words, "local-port")) {
            selector->local_port = torpor_words_number(words, "the port", 1, UINT16_MAX);
        }
        else if (selector->protocol || !_take_protocol(words, &selector->protocol)) {
            torpor_words_expected(words, "remote, local, one protocol, remote-port or local-port");
        }
    }
}

static int _rule(torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    torpor_ipsec_rule_t rule = { 0 };
    unsigned index = _rule_number(ipsec, words);
    int action = _choose(words, torpor_ipsec_action_names, TORPOR_IPSEC_DISCARD + 1);

    if (action < 0) {
        torpor_words_expected(words, "protect, bypass or discard");
    }
    rule.action = action;
    if (action == TORPOR_IPSEC_PROTECT) {
        rule.peer = _peer_number(ipsec, words);
        const torpor_ipsec_settings_t *peer = &ipsec->peers[rule.peer].settings;
        if (!peer->suite) {
            return torpor_words_conclude(words, -ENOENT, "that peer is not set");
        }
        memcpy(rule.selector.remote.address, peer->address, TORPOR_ADDRESS_SIZE);
        rule.selector.remote.length = ADDRESS_BITS;
    }
    _read_selector(words, &rule.selector);
    int result = words->failed ? 0 : torpor_ipsec_set_rule(ipsec, index, &rule);
    return torpor_words_conclude(words, result,
                                 result == -EINVAL ? "a port needs udp or tcp" : NULL);
}

static int _delete(torpor_ipsec_t *ipsec, torpor_words_t *words)
{
    int result = 0;

    if (torpor_words_take(words, "peer")) {
        unsigned index = _peer_number(ipsec, words);
        if (torpor_words_end(words)) {
            result = torpor_ipsec_set_peer(ipsec, index, &(torpor_ipsec_settings_t){ 0 });
        }
    }
    else if (torpor_words_take(words, "rule")) {
        unsigned index = _rule_number(ipsec, words);
        if (torpor_words_end(words)) {
            result = torpor_ipsec_set_rule(ipsec, index, &(torpor_ipsec_rule_t){ 0 });
        }
    }
    else {
        torpor_words_expected(words, "peer or rule");
    }
    return torpor_words_conclude(words, result, NULL);
}

int torpor_ipsec_command(torpor_ipsec_t *ipsec, const torpor_console_t *console, int argc,
                         char **argv)
{
    torpor_words_t words = { .console = console, .next = argv + 1, .left = argc - 1 };

    if (torpor_words_take(&words, "peer")) {
        return _peer(ipsec, &words);
    }
    if (torpor_words_take(&words, "key")) {
        return _key(ipsec, &words);
    }
    if (torpor_words_take(&words, "rule")) {
        return _rule(ipsec, &words);
    }
    if (torpor_words_take(&words, "delete")) {
        return _delete(ipsec, &words);
    }
    if (torpor_words_take(&words, "drops")) {
        for (unsigned i = 0; i < TORPOR_IPSEC_OUTCOMES; i++) {
            console->print("%s: %lu\n", torpor_ipsec_outcome_name(i),
                           (unsigned long)ipsec->counts[i]);
        }
    }
    else if (torpor_words_take(&words, "help")) {
        console->print("%s", _usage);
    }
    else if (!words.left || torpor_words_take(&words, "list")) {
        torpor_ipsec_print(ipsec, console);
    }
    else {
        torpor_words_expected(&words, "list, drops, peer, key, rule, delete or help");
    }
    torpor_words_end(&words);
    return torpor_words_conclude(&words, 0, NULL);
}
