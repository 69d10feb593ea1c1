/*
 * SPDX-License-Identifier: MIT
 */

#include "names.h"

#define UINT64_TEXT_SIZE 21

const char *const torpor_ipsec_suite_names[TORPOR_IPSEC_SUITES] = {
    [TORPOR_IPSEC_CCM_8] = "ccm8",          [TORPOR_IPSEC_CCM_12] = "ccm12",
    [TORPOR_IPSEC_CCM_16] = "ccm16",        [TORPOR_IPSEC_CBC_SHA1] = "cbc-sha1",
    [TORPOR_IPSEC_CBC_XCBC] = "cbc-xcbc",   [TORPOR_IPSEC_CBC_SHA256] = "cbc-sha256",
    [TORPOR_IPSEC_AH_SHA1] = "ah-sha1",     [TORPOR_IPSEC_AH_XCBC] = "ah-xcbc",
    [TORPOR_IPSEC_AH_SHA256] = "ah-sha256",
};

const char *const torpor_ipsec_flag_names[FLAG_COUNT] = { "tunnel",         "udp", "esn",
                                                          "standard",       "ike", "torpor-only",
                                                          "no-replay-check" };

const char *const torpor_ipsec_action_names[TORPOR_IPSEC_DISCARD + 1] = {
    [TORPOR_IPSEC_PROTECT] = "protect",
    [TORPOR_IPSEC_BYPASS] = "bypass",
    [TORPOR_IPSEC_DISCARD] = "discard",
};

const protocol_name_t torpor_ipsec_protocol_names[PROTOCOL_NAME_COUNT] = {
    { "udp", TORPOR_PROTO_UDP },
    { "tcp", TORPOR_PROTO_TCP },
    { "icmp", TORPOR_PROTO_ICMPV6 },
};

const char *torpor_ipsec_outcome_name(torpor_ipsec_outcome_t outcome)
{
    static const char *const names[TORPOR_IPSEC_OUTCOMES] = {
        [TORPOR_IPSEC_BYPASSED] = "bypassed",
        [TORPOR_IPSEC_SEALED] = "sealed",
        [TORPOR_IPSEC_OPENED] = "opened",
        [TORPOR_IPSEC_NO_RULE] = "no rule",
        [TORPOR_IPSEC_DISCARDED] = "discarded",
        [TORPOR_IPSEC_UNPROTECTED] = "unprotected",
        [TORPOR_IPSEC_NO_KEYS] = "no keys",
        [TORPOR_IPSEC_EXHAUSTED] = "exhausted",
        [TORPOR_IPSEC_UNKNOWN_SPI] = "unknown SPI",
        [TORPOR_IPSEC_REPLAYED] = "replayed",
        [TORPOR_IPSEC_FORGED] = "forged",
        [TORPOR_IPSEC_MISMATCH] = "mismatch",
        [TORPOR_IPSEC_FRAGMENT] = "fragment",
        [TORPOR_IPSEC_MALFORMED] = "malformed",
        [TORPOR_IPSEC_DUMMY] = "dummy",
        [TORPOR_IPSEC_TOO_BIG] = "too big",
        [TORPOR_IPSEC_STORE_FAILED] = "store failed",
        [TORPOR_IPSEC_NO_ENTROPY] = "no entropy",
        [TORPOR_IPSEC_NO_MEMORY] = "no memory",
    };
    return names[outcome];
}

static void _print_address(const torpor_console_t *console, const char *lead,
                           const uint8_t *address)
{
    char text[TORPOR_ADDRESS_TEXT_SIZE];

    console->format_address(text, address);
    console->print("%s %s", lead, text);
}

static void _print_sa(const torpor_console_t *console, const char *direction,
                      const torpor_ipsec_sa_t *sa)
{
    /* Small C libraries cannot print 64 bits. */
    char text[UINT64_TEXT_SIZE] = { 0 };
    char *digits = text + sizeof(text) - 1;
    uint64_t rest = sa->sequence;

    if (!sa->spi) {
        console->print("  %s no keys\n", direction);
        return;
    }
    do {
        *--digits = (char)('0' + rest % 10);
    } while (rest /= 10);
    console->print("  %s SPI 0x%04lx sequence %s\n", direction, (unsigned long)sa->spi, digits);
}

static void _print_peer(const torpor_console_t *console, unsigned index,
                        const torpor_ipsec_peer_t *peer)
{
    const torpor_ipsec_settings_t *settings = &peer->settings;

    console->print("peer %u", index);
    _print_address(console, "", settings->address);
    console->print(" %s", torpor_ipsec_suite_names[settings->suite]);
    for (unsigned bit = 0; bit < FLAG_COUNT; bit++) {
        if (settings->flags >> bit & 1) {
            console->print(" %s", torpor_ipsec_flag_names[bit]);
        }
    }
    if (torpor_ipsec_is_address(settings->local)) {
        _print_address(console, " local", settings->local);
    }
    console->print("\n");
    _print_sa(console, "out", &peer->out);
    _print_sa(console, "in ", &peer->in);
    console->print("  sent %lu received %lu%s\n", (unsigned long)peer->sent,
                   (unsigned long)peer->received, peer->encapsulated ? " in UDP" : "");
    if (peer->behind) {
        console->print("  sends old sequence numbers: restarted, or replayed\n");
    }
}

static void _print_protocol(const torpor_console_t *console, uint8_t protocol)
{
    for (unsigned i = 0; i < PROTOCOL_NAME_COUNT; i++) {
        if (torpor_ipsec_protocol_names[i].number == protocol) {
            console->print(" %s", torpor_ipsec_protocol_names[i].name);
            return;
        }
    }
    if (protocol) {
        console->print(" protocol %u", protocol);
    }
}

static void _print_rule(const torpor_console_t *console, unsigned index,
                        const torpor_ipsec_rule_t *rule)
{
    const torpor_ipsec_selector_t *selector = &rule->selector;

    console->print("rule %u %s", index, torpor_ipsec_action_names[rule->action]);
    if (rule->action == TORPOR_IPSEC_PROTECT) {
        console->print(" %u", rule->peer);
    }
    _print_address(console, " remote", selector->remote.address);
    console->print("/%u", selector->remote.length);
    if (selector->has_local) {
        _print_address(console, " local", selector->local.address);
        console->print("/%u", selector->local.length);
    }
    _print_protocol(console, selector->protocol);
    if (selector->remote_port) {
        console->print(" remote-port %u", selector->remote_port);
    }
    if (selector->local_port) {
        console->print(" local-port %u", selector->local_port);
    }
    console->print("\n");
}

void torpor_ipsec_print(const torpor_ipsec_t *ipsec, const torpor_console_t *console)
{
    for (unsigned i = 0; i < ipsec->peer_count; i++) {
        if (ipsec->peers[i].settings.suite) {
            _print_peer(console, i, &ipsec->peers[i]);
        }
    }
    for (unsigned i = 0; i < ipsec->rule_count; i++) {
        if (ipsec->rules[i].action) {
            _print_rule(console, i, &ipsec->rules[i]);
        }
    }
}
