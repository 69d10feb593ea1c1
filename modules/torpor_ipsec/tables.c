/*
 * SPDX-License-Identifier: MIT
 */

/* Rules, peers and associations, in RAM and in the store. */

#include <errno.h>
#include <string.h>

#include "suite.h"
#include "torpor/ipsec/records.h"

#define ADDRESS_BITS 128
#define MULTICAST    0xff

typedef struct {
    uint32_t spi;
    uint8_t key[TORPOR_IPSEC_KEY_MAX];
} key_record_t;

_Static_assert(sizeof(torpor_ipsec_rule_t) == 42 && sizeof(torpor_ipsec_settings_t) == 34,
               "these layouts are stored");

_Static_assert(TORPOR_IPSEC_RECORD_KEY_IN - TORPOR_IPSEC_RECORD_KEY_OUT == TORPOR_IPSEC_PEERS_MAX &&
                   TORPOR_IPSEC_RECORD_WINDOW - TORPOR_IPSEC_RECORD_COUNTER ==
                       TORPOR_IPSEC_PEERS_MAX,
               "the inbound records follow the outbound");

static const torpor_peer_policy_t _window = { .max_jump = UINT64_MAX,
                                              .reserve = CONFIG_TORPOR_IPSEC_RESERVE,
                                              .window = TORPOR_PEER_WINDOW_MAX };

static torpor_ipsec_sa_t *_sa(torpor_ipsec_peer_t *peer, torpor_ipsec_direction_t direction)
{
    return direction == TORPOR_IPSEC_OUT ? &peer->out : &peer->in;
}

static uint16_t _key_name(unsigned index, torpor_ipsec_direction_t direction)
{
    return TORPOR_IPSEC_RECORD_KEY_OUT + direction * TORPOR_IPSEC_PEERS_MAX + index;
}

static uint16_t _number_name(unsigned index, torpor_ipsec_direction_t direction)
{
    return TORPOR_IPSEC_RECORD_COUNTER + direction * TORPOR_IPSEC_PEERS_MAX + index;
}

static void _start_sa(torpor_ipsec_sa_t *sa, const suite_t *suite, uint32_t spi, const uint8_t *key)
{
    size_t cipher_size = is_ah(suite) ? 0 : TORPOR_AES_KEY_SIZE;

    torpor_wipe(sa, sizeof(*sa));
    sa->spi = spi;
    if (cipher_size) {
        torpor_aes_init(&sa->aes, key);
    }
    memcpy(sa->extra, key + cipher_size, suite->key_size - cipher_size);
}

static int _load_sa(torpor_ipsec_t *ipsec, unsigned index, torpor_ipsec_direction_t direction)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    torpor_ipsec_sa_t *sa = _sa(peer, direction);
    uint16_t name = _number_name(index, direction);
    key_record_t record = { 0 };
    int result =
        torpor_ipsec_load(ipsec->store, _key_name(index, direction), &record, sizeof(record));

    if (record.spi) {
        _start_sa(sa, suite_of(peer), record.spi, record.key);
        if (direction == TORPOR_IPSEC_OUT) {
            result = torpor_counter_open(&sa->fresh.counter, ipsec->store, name);
            sa->sequence = torpor_counter_last(&sa->fresh.counter);
        }
        else {
            result = torpor_peer_open(&sa->fresh.window, ipsec->store, name, &_window);
            sa->sequence = torpor_peer_highest(&sa->fresh.window);
        }
    }
    torpor_wipe(&record, sizeof(record));
    return result;
}

static bool _is_built_in(const torpor_ipsec_settings_t *settings)
{
    return torpor_ipsec_key_size(settings->suite) && !(settings->flags & FLAGS_LEFT_OUT);
}

static int _load_peer(torpor_ipsec_t *ipsec, unsigned index)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    int result = torpor_ipsec_load(ipsec->store, TORPOR_IPSEC_RECORD_PEER + index, &peer->settings,
                                   sizeof(peer->settings));

    if (result != 0 || !peer->settings.suite) {
        return result;
    }
    if (!_is_built_in(&peer->settings)) {
        peer->settings = (torpor_ipsec_settings_t){ 0 };
        return -EBADMSG;
    }
    peer->encapsulated = has_flag(&peer->settings, TORPOR_IPSEC_UDP);
    result = _load_sa(ipsec, index, TORPOR_IPSEC_OUT);
    return result != 0 ? result : _load_sa(ipsec, index, TORPOR_IPSEC_IN);
}

static int _check_rule(const torpor_ipsec_t *ipsec, const torpor_ipsec_rule_t *rule)
{
    const torpor_ipsec_selector_t *selector = &rule->selector;
    bool has_ports =
        selector->protocol == TORPOR_PROTO_UDP || selector->protocol == TORPOR_PROTO_TCP;

    if (rule->action > TORPOR_IPSEC_DISCARD || selector->local.length > ADDRESS_BITS ||
        selector->remote.length > ADDRESS_BITS ||
        (!has_ports && (selector->local_port || selector->remote_port))) {
        return -EINVAL;
    }
    return rule->peer < ipsec->peer_count ? 0 : -ERANGE;
}

int torpor_ipsec_open(torpor_ipsec_t *ipsec)
{
    int result = 0;

    for (unsigned i = 0; i < ipsec->peer_count && result == 0; i++) {
        result = _load_peer(ipsec, i);
    }
    for (unsigned i = 0; i < ipsec->rule_count && result == 0; i++) {
        torpor_ipsec_rule_t *rule = &ipsec->rules[i];
        result = torpor_ipsec_load(ipsec->store, TORPOR_IPSEC_RECORD_RULE + i, rule, sizeof(*rule));
        if (_check_rule(ipsec, rule) != 0) {
            result = -EBADMSG;
        }
    }
    /* Half a policy could let through what a missing rule would protect. */
    if (result != 0) {
        memset(ipsec->rules, 0, ipsec->rule_count * sizeof(*ipsec->rules));
    }
    return result;
}

static int _save_or_delete(torpor_ipsec_t *ipsec, uint16_t name, const void *value, size_t size,
                           bool used)
{
    return used ? torpor_ipsec_save(ipsec->store, name, value, size) :
                  torpor_store_delete(ipsec->store, name);
}

int torpor_ipsec_set_rule(torpor_ipsec_t *ipsec, unsigned index, const torpor_ipsec_rule_t *rule)
{
    int result = index < ipsec->rule_count ? _check_rule(ipsec, rule) : -ERANGE;

    if (!ipsec->store) {
        return -ENODEV;
    }
    if (result != 0 || (rule->action && memcmp(&ipsec->rules[index], rule, sizeof(*rule)) == 0)) {
        return result;
    }
    result =
        _save_or_delete(ipsec, TORPOR_IPSEC_RECORD_RULE + index, rule, sizeof(*rule), rule->action);
    if (result == 0) {
        ipsec->rules[index] = *rule;
    }
    return result;
}

/* The key goes first: wherever power fails, no key is left with numbers that start again. */
static int _erase_sa(torpor_ipsec_t *ipsec, unsigned index, torpor_ipsec_direction_t direction)
{
    int result = torpor_store_delete(ipsec->store, _key_name(index, direction));

    torpor_wipe(_sa(&ipsec->peers[index], direction), sizeof(torpor_ipsec_sa_t));
    return result != 0 ? result : torpor_store_delete(ipsec->store, _number_name(index, direction));
}

static int _check_peer(const torpor_ipsec_t *ipsec, unsigned index,
                       const torpor_ipsec_settings_t *settings)
{
    if (index >= ipsec->peer_count) {
        return -ERANGE;
    }
    if (!settings->suite) {
        return settings->flags ? -EINVAL : 0;
    }
    if (!_is_built_in(settings) || (!WITH_IKE && settings->flags & TORPOR_IPSEC_IKE)) {
        return -ENOTSUP;
    }
    if (!torpor_ipsec_is_address(settings->address) || settings->address[0] == MULTICAST ||
        (is_ah(&torpor_ipsec_suites[settings->suite]) && settings->flags & TORPOR_IPSEC_UDP)) {
        return -EINVAL;
    }
    /* A sender that counts from 1 again repeats CCM's nonces, and ESN needs the window. */
    if (has_flag(settings, TORPOR_IPSEC_NO_REPLAY_CHECK) &&
        (torpor_ipsec_suites[settings->suite].cipher == CIPHER_CCM ||
         has_flag(settings, TORPOR_IPSEC_IKE | TORPOR_IPSEC_ESN))) {
        return -EINVAL;
    }
    for (unsigned i = 0; i < ipsec->peer_count; i++) {
        if (i != index && settings->flags & ipsec->peers[i].settings.flags & TORPOR_IPSEC_IKE) {
            return -EBUSY;
        }
    }
    return 0;
}

int torpor_ipsec_set_peer(torpor_ipsec_t *ipsec, unsigned index,
                          const torpor_ipsec_settings_t *settings)
{
    int result = ipsec->store ? _check_peer(ipsec, index, settings) : -ENODEV;

    if (result != 0) {
        return result;
    }
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    if (settings->suite && memcmp(&peer->settings, settings, sizeof(*settings)) == 0) {
        return 0;
    }
    bool may_have_keys = peer->settings.suite || !settings->suite;
    if ((result = _erase_sa(ipsec, index, TORPOR_IPSEC_OUT)) != 0 ||
        (result = _erase_sa(ipsec, index, TORPOR_IPSEC_IN)) != 0 ||
        (result = _save_or_delete(ipsec, TORPOR_IPSEC_RECORD_PEER + index, settings,
                                  sizeof(*settings), settings->suite)) != 0) {
        return result;
    }
    torpor_wipe(peer, sizeof(*peer));
    peer->settings = *settings;
    peer->encapsulated = settings->flags & TORPOR_IPSEC_UDP;
    return may_have_keys ? torpor_store_purge(ipsec->store) : 0;
}

static bool _same_key(const torpor_ipsec_sa_t *one, const torpor_ipsec_sa_t *other)
{
    return one->spi && torpor_equal(&one->aes, &other->aes, sizeof(one->aes)) &&
           torpor_equal(one->extra, other->extra, sizeof(one->extra));
}

/* Returns 1 if the association is already in effect. */
static int _check_distinct(torpor_ipsec_t *ipsec, unsigned index,
                           torpor_ipsec_direction_t direction, const key_record_t *record)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    const torpor_ipsec_sa_t *replaced = _sa(peer, direction);
    torpor_ipsec_sa_t sa;
    bool clash = false;

    _start_sa(&sa, suite_of(peer), record->spi, record->key);
    for (unsigned i = 0; i < ipsec->peer_count; i++) {
        const torpor_ipsec_peer_t *other = &ipsec->peers[i];
        clash |= &other->out != replaced && _same_key(&other->out, &sa);
        clash |= &other->in != replaced && _same_key(&other->in, &sa);
        clash |= direction == TORPOR_IPSEC_IN && i != index && other->in.spi == sa.spi &&
                 memcmp(other->settings.address, peer->settings.address, TORPOR_ADDRESS_SIZE) == 0;
    }
    bool in_effect = replaced->spi == sa.spi && _same_key(replaced, &sa);
    torpor_wipe(&sa, sizeof(sa));
    return clash ? -EEXIST : in_effect;
}

static int _provision(torpor_ipsec_t *ipsec, unsigned index, torpor_ipsec_direction_t direction,
                      const key_record_t *record)
{
    bool replaces = _sa(&ipsec->peers[index], direction)->spi;
    int result = _check_distinct(ipsec, index, direction, record);

    if (result != 0) {
        return result < 0 ? result : 0;
    }
    if ((result = _erase_sa(ipsec, index, direction)) != 0 ||
        (replaces && (result = torpor_store_purge(ipsec->store)) != 0) ||
        (result = torpor_ipsec_save(ipsec->store, _key_name(index, direction), record,
                                    sizeof(*record))) != 0) {
        return result;
    }
    return _load_sa(ipsec, index, direction);
}

/* Returns the size of the peer's keys. */
static int _check_static(const torpor_ipsec_t *ipsec, unsigned index, uint32_t spi)
{
    const torpor_ipsec_peer_t *peer = index < ipsec->peer_count ? &ipsec->peers[index] : NULL;

    if (!peer || !peer->settings.suite || peer->settings.flags & TORPOR_IPSEC_IKE) {
        return -ENOENT;
    }
    if (suite_of(peer)->cipher == CIPHER_CCM &&
        !(peer->settings.flags & TORPOR_IPSEC_TORPOR_ONLY)) {
        return -EPERM;
    }
    return spi < TORPOR_IPSEC_SPI_MIN ? -EINVAL : suite_of(peer)->key_size;
}

int torpor_ipsec_set_key(torpor_ipsec_t *ipsec, unsigned index, torpor_ipsec_direction_t direction,
                         uint32_t spi, const uint8_t *key, size_t len)
{
    key_record_t record = { .spi = spi };
    int size = _check_static(ipsec, index, spi);

    if (size < 0) {
        return size;
    }
    /* A key typed in may have been used before, and its nonces with it. */
    if (direction == TORPOR_IPSEC_OUT && suite_of(&ipsec->peers[index])->cipher == CIPHER_CCM) {
        return -EACCES;
    }
    if (len != (size_t)size) {
        return -EMSGSIZE;
    }
    memcpy(record.key, key, len);
    int result = _provision(ipsec, index, direction, &record);
    torpor_wipe(&record, sizeof(record));
    return result;
}

int torpor_ipsec_make_key(torpor_ipsec_t *ipsec, unsigned index, uint32_t spi,
                          uint8_t key[TORPOR_IPSEC_KEY_MAX], torpor_rng_t *rng)
{
    key_record_t record = { .spi = spi };
    int size = _check_static(ipsec, index, spi);
    int result = size < 0 ? size : torpor_rng_read(rng, record.key, size);

    if (result == 0 && (result = _provision(ipsec, index, TORPOR_IPSEC_OUT, &record)) == 0) {
        memcpy(key, record.key, size);
        result = size;
    }
    torpor_wipe(&record, sizeof(record));
    return result;
}

#if WITH_IKE
void torpor_ipsec_install(torpor_ipsec_t *ipsec, unsigned index, const torpor_ipsec_keys_t *keys)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];

    peer->previous = peer->in;
    peer->encapsulated = keys->encapsulated;
    _start_sa(&peer->out, suite_of(peer), keys->spi_out, keys->key_out);
    _start_sa(&peer->in, suite_of(peer), keys->spi_in, keys->key_in);
    torpor_peer_open(&peer->in.fresh.window, NULL, 0, &_window);
}

void torpor_ipsec_retire(torpor_ipsec_t *ipsec, unsigned index)
{
    torpor_wipe(&ipsec->peers[index].previous, sizeof(torpor_ipsec_sa_t));
}

void torpor_ipsec_suspend(torpor_ipsec_t *ipsec, unsigned index)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];

    if (peer->settings.flags & TORPOR_IPSEC_IKE) {
        torpor_wipe(&peer->out, sizeof(peer->out));
    }
}

void torpor_ipsec_withdraw(torpor_ipsec_t *ipsec, unsigned index)
{
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];

    if (peer->settings.flags & TORPOR_IPSEC_IKE) {
        torpor_wipe(&peer->out, sizeof(peer->out));
        torpor_wipe(&peer->in, sizeof(peer->in));
        torpor_ipsec_retire(ipsec, index);
    }
}
#endif
