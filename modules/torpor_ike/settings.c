/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "restart.h"
#include "torpor/ipsec/records.h"

#define DEFAULT_LIFETIME_S    86400
#define DEFAULT_PACKETS       65000 /* renews before numbers outgrow the short form */
#define DEFAULT_LIVENESS_S    300
#define DEFAULT_RETRANSMIT_MS 2000
#define DEFAULT_PEER_REKEY_S  3600 /* strongSwan's */

_Static_assert(sizeof(torpor_ike_settings_t) == TORPOR_IPSEC_RECORD_MAX, "this layout is stored");
_Static_assert(sizeof(torpor_ike_target_t) ==
                   sizeof(torpor_ike_path_t) + sizeof(torpor_ipsec_selector_t) + 4,
               "targets are compared as bytes");

torpor_ike_settings_t torpor_ike_defaults(void)
{
    return (torpor_ike_settings_t){
        .lifetime_s = DEFAULT_LIFETIME_S,
        .packets = DEFAULT_PACKETS,
        .liveness_s = DEFAULT_LIVENESS_S,
        .retransmit_ms = DEFAULT_RETRANSMIT_MS,
        .curve = TORPOR_HAS_25519 ? TORPOR_CURVE_25519 : TORPOR_CURVE_P256,
    };
}

static bool _within(uint32_t value, uint32_t min, uint32_t max)
{
    return value >= min && value <= max;
}

static int _check(const torpor_ike_settings_t *settings)
{
    if (!(TORPOR_HAS_25519 && settings->curve == TORPOR_CURVE_25519) &&
        !(TORPOR_HAS_P256 && settings->curve == TORPOR_CURVE_P256)) {
        return -ENOTSUP;
    }
    bool valid = _within(settings->lifetime_s, 1, TORPOR_IKE_LIFETIME_MAX) &&
                 _within(settings->liveness_s, 1, TORPOR_IKE_LIFETIME_MAX) &&
                 _within(settings->packets, 1, TORPOR_IKE_PACKETS_MAX) &&
                 _within(settings->retransmit_ms, 1, TORPOR_IKE_RETRANSMIT_MAX) &&
                 (!settings->secret_len ||
                  _within(settings->secret_len, TORPOR_IKE_SECRET_MIN, TORPOR_IKE_SECRET_MAX)) &&
                 !settings->name[TORPOR_IKE_NAME_MAX] && !settings->peer_name[TORPOR_IKE_NAME_MAX];
    return valid ? 0 : -EINVAL;
}

int torpor_ike_open(torpor_ike_t *ike, torpor_ipsec_t *ipsec, const torpor_ike_host_t *host)
{
    memset(ike, 0, sizeof(*ike));
    ike->ipsec = ipsec;
    ike->host = host;
    ike->settings = torpor_ike_defaults();
    ike->peer_rekey_s = DEFAULT_PEER_REKEY_S;

    int result = torpor_ipsec_load(ipsec->store, TORPOR_IPSEC_RECORD_IKE, &ike->settings,
                                   sizeof(ike->settings));
    if (result == 0) {
        result = torpor_ipsec_load(ipsec->store, TORPOR_IPSEC_RECORD_PEER_REKEY, &ike->peer_rekey_s,
                                   sizeof(ike->peer_rekey_s));
    }
    if (result == 0) {
        result = ike->peer_rekey_s <= TORPOR_IKE_LIFETIME_MAX ? _check(&ike->settings) : -EINVAL;
    }
    if (result != 0) {
        ike->settings = torpor_ike_defaults();
        ike->peer_rekey_s = DEFAULT_PEER_REKEY_S;
    }
    return result;
}

int torpor_ike_configure(torpor_ike_t *ike, const torpor_ike_settings_t *settings)
{
    torpor_store_t *store = ike->ipsec->store;
    bool replaces_secret =
        ike->settings.secret_len &&
        !torpor_equal(ike->settings.secret, settings->secret, TORPOR_IKE_SECRET_MAX);
    int result = _check(settings);

    if (result != 0 || torpor_equal(&ike->settings, settings, sizeof(*settings))) {
        return result;
    }
    result = torpor_ipsec_save(store, TORPOR_IPSEC_RECORD_IKE, settings, sizeof(*settings));
    if (result != 0) {
        return result;
    }
    ike->settings = *settings;
    torpor_ike_restart(ike);
    return replaces_secret ? torpor_store_purge(store) : 0;
}

int torpor_ike_set_peer_rekey(torpor_ike_t *ike, uint32_t seconds)
{
    if (seconds > TORPOR_IKE_LIFETIME_MAX) {
        return -EINVAL;
    }
    if (seconds == ike->peer_rekey_s) {
        return 0;
    }
    int result = torpor_ipsec_save(ike->ipsec->store, TORPOR_IPSEC_RECORD_PEER_REKEY, &seconds,
                                   sizeof(seconds));
    if (result == 0) {
        ike->peer_rekey_s = seconds;
    }
    return result;
}

const char *torpor_ike_event_text(torpor_ike_event_t event)
{
    static const char *const texts[] = {
        [TORPOR_IKE_ESTABLISHED] = "established",
        [TORPOR_IKE_NO_ANSWER] = "no answer from the peer",
        [TORPOR_IKE_NO_PROPOSAL] = "the peer does not take our curve, suite or mode",
        [TORPOR_IKE_AUTH_REFUSED] = "the peer refused our key or identity",
        [TORPOR_IKE_AUTH_WRONG] = "the peer has the wrong key or identity",
        [TORPOR_IKE_TRAFFIC_REFUSED] = "the peer refused the traffic that our rules select",
        [TORPOR_IKE_BAD_RESPONSE] = "unusable response",
        [TORPOR_IKE_NO_ENTROPY] = "the random generator has no seed",
        [TORPOR_IKE_PEER_DEAD] = "the peer stopped answering",
        [TORPOR_IKE_DELETED] = "the peer ended the association",
        [TORPOR_IKE_EXPIRED] = "the keys expired",
    };
    return texts[event];
}
