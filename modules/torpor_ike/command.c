/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "restart.h"
#include "torpor/ike/command.h"

static const char _usage[] =
    "ike\n"
    "ike [key HEX|none] [id NAME|none] [peer-id NAME|none] [curve x25519|p256]\n"
    "    [lifetime SECONDS] [packets N] [liveness SECONDS] [retransmit MILLISECONDS]\n"
    "    [peer-rekey SECONDS]\n"
    "ike restart\n";

static const char *_shown(const char *name)
{
    return *name ? name : "none";
}

static void _print(const torpor_ike_t *ike, const torpor_console_t *console)
{
    const torpor_ike_settings_t *settings = &ike->settings;

    console->print("status: %s\nhandshakes: %lu\n", torpor_ike_status(ike),
                   (unsigned long)ike->handshakes);
    console->print("id %s peer-id %s curve %s\n", _shown(settings->name),
                   _shown(settings->peer_name),
                   settings->curve == TORPOR_CURVE_P256 ? "p256" : "x25519");
    console->print("lifetime %lu packets %lu liveness %lu retransmit %u peer-rekey %lu\n",
                   (unsigned long)settings->lifetime_s, (unsigned long)settings->packets,
                   (unsigned long)settings->liveness_s, settings->retransmit_ms,
                   (unsigned long)ike->peer_rekey_s);
}

static void _read_name(torpor_words_t *words, char name[TORPOR_IKE_NAME_MAX + 1])
{
    if (torpor_words_take(words, "none")) {
        memset(name, 0, TORPOR_IKE_NAME_MAX + 1);
    }
    else {
        torpor_words_text(words, "a name", name, TORPOR_IKE_NAME_MAX + 1);
    }
}

static void _read_secret(torpor_words_t *words, torpor_ike_settings_t *settings)
{
    torpor_wipe(settings->secret, sizeof(settings->secret));
    settings->secret_len = 0;
    if (!torpor_words_take(words, "none")) {
        settings->secret_len =
            torpor_words_key(words, settings->secret, TORPOR_IKE_SECRET_MIN, TORPOR_IKE_SECRET_MAX);
    }
}

static torpor_curve_t _read_curve(torpor_words_t *words)
{
    if (torpor_words_take(words, "p256")) {
        return TORPOR_CURVE_P256;
    }
    if (!torpor_words_take(words, "x25519")) {
        torpor_words_expected(words, "x25519 or p256");
    }
    return TORPOR_CURVE_25519;
}

static void _read_setting(torpor_words_t *words, torpor_ike_settings_t *settings)
{
    if (torpor_words_take(words, "key")) {
        _read_secret(words, settings);
    }
    else if (torpor_words_take(words, "id")) {
        _read_name(words, settings->name);
    }
    else if (torpor_words_take(words, "peer-id")) {
        _read_name(words, settings->peer_name);
    }
    else if (torpor_words_take(words, "curve")) {
        settings->curve = _read_curve(words);
    }
    else if (torpor_words_take(words, "lifetime")) {
        settings->lifetime_s = torpor_words_number(words, "lifetime", 1, TORPOR_IKE_LIFETIME_MAX);
    }
    else if (torpor_words_take(words, "packets")) {
        settings->packets = torpor_words_number(words, "packets", 1, TORPOR_IKE_PACKETS_MAX);
    }
    else if (torpor_words_take(words, "liveness")) {
        settings->liveness_s = torpor_words_number(words, "liveness", 1, TORPOR_IKE_LIFETIME_MAX);
    }
    else if (torpor_words_take(words, "retransmit")) {
        settings->retransmit_ms =
            torpor_words_number(words, "retransmit", 1, TORPOR_IKE_RETRANSMIT_MAX);
    }
    else {
        torpor_words_expected(words, "a setting that 'ike help' lists");
    }
}

static int _configure(torpor_ike_t *ike, torpor_words_t *words)
{
    torpor_ike_settings_t settings = ike->settings;
    uint32_t peer_rekey_s = ike->peer_rekey_s;

    while (torpor_words_more(words)) {
        if (torpor_words_take(words, "peer-rekey")) {
            peer_rekey_s = torpor_words_number(words, "peer-rekey", 0, TORPOR_IKE_LIFETIME_MAX);
        }
        else {
            _read_setting(words, &settings);
        }
    }
    int result = words->failed ? 0 : torpor_ike_configure(ike, &settings);
    torpor_wipe(&settings, sizeof(settings));
    return words->failed || result != 0 ? result : torpor_ike_set_peer_rekey(ike, peer_rekey_s);
}

int torpor_ike_command(torpor_ike_t *ike, const torpor_console_t *console, int argc, char **argv)
{
    torpor_words_t words = { .console = console, .next = argv + 1, .left = argc - 1 };
    int result = 0;

    if (!words.left) {
        _print(ike, console);
    }
    else if (torpor_words_take(&words, "help")) {
        console->print("%s", _usage);
    }
    else if (!torpor_words_take(&words, "restart")) {
        result = _configure(ike, &words);
    }
    else if (torpor_words_end(&words)) {
        torpor_ike_restart(ike);
    }
    return torpor_words_conclude(&words, result,
                                 result == -ENOTSUP ? "that curve is not built in" : NULL);
}
