/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "proposal.h"

enum {
    TYPE_CIPHER = 1,
    TYPE_PRF,
    TYPE_INTEGRITY,
    TYPE_GROUP,
    TYPE_ESN
};
enum {
    CIPHER_CBC = 12,
    CIPHER_CCM_8 = 14,
    CIPHER_CCM_12,
    CIPHER_CCM_16
};
enum {
    INTEGRITY_SHA1 = 2,
    INTEGRITY_XCBC = 5,
    INTEGRITY_SHA256 = 12
};
enum {
    GROUP_P256 = 19,
    GROUP_25519 = 31
};
enum {
    PROPOSAL_LENGTH = 2,
    PROPOSAL_NUMBER = 4,
    PROPOSAL_SIZE = 8
};
enum {
    TRANSFORM_LENGTH = 2,
    TRANSFORM_TYPE = 4,
    TRANSFORM_ID = 6,
    TRANSFORM_SIZE = 8
};

#define PRF_SHA256      5
#define MORE_PROPOSALS  2
#define MORE_TRANSFORMS 3
#define KEY_OF_128_BITS 0x800e0080u
#define ATTRIBUTE_SIZE  4
#define CHILD_SPI_SIZE  4
#define TS_IPV6_RANGE   8
#define TS_IPV6_SIZE    40
#define ADDRESS_BITS    128

uint8_t torpor_ike_group(torpor_curve_t curve)
{
    return curve == TORPOR_CURVE_P256 ? GROUP_P256 : GROUP_25519;
}

static void _add(ike_proposal_t *proposal, uint8_t type, uint8_t id)
{
    proposal->transforms[proposal->count].type = type;
    proposal->transforms[proposal->count++].id = id;
}

ike_proposal_t torpor_ike_session_proposal(torpor_curve_t curve, bool cbc)
{
    ike_proposal_t proposal = { .number = cbc ? 2 : 1, .protocol = PROTOCOL_IKE };

    _add(&proposal, TYPE_CIPHER, cbc ? CIPHER_CBC : CIPHER_CCM_8);
    _add(&proposal, TYPE_PRF, PRF_SHA256);
    if (cbc) {
        _add(&proposal, TYPE_INTEGRITY, INTEGRITY_SHA256);
    }
    _add(&proposal, TYPE_GROUP, torpor_ike_group(curve));
    return proposal;
}

ike_proposal_t torpor_ike_child_proposal(const torpor_ike_target_t *target)
{
    static const struct {
        uint8_t cipher;
        uint8_t integrity;
    } ids[TORPOR_IPSEC_SUITES] = {
        [TORPOR_IPSEC_CCM_8] = { CIPHER_CCM_8, 0 },
        [TORPOR_IPSEC_CCM_12] = { CIPHER_CCM_12, 0 },
        [TORPOR_IPSEC_CCM_16] = { CIPHER_CCM_16, 0 },
        [TORPOR_IPSEC_CBC_SHA1] = { CIPHER_CBC, INTEGRITY_SHA1 },
        [TORPOR_IPSEC_CBC_XCBC] = { CIPHER_CBC, INTEGRITY_XCBC },
        [TORPOR_IPSEC_CBC_SHA256] = { CIPHER_CBC, INTEGRITY_SHA256 },
        [TORPOR_IPSEC_AH_SHA1] = { 0, INTEGRITY_SHA1 },
        [TORPOR_IPSEC_AH_XCBC] = { 0, INTEGRITY_XCBC },
        [TORPOR_IPSEC_AH_SHA256] = { 0, INTEGRITY_SHA256 },
    };
    ike_proposal_t proposal = { .number = 1, .protocol = PROTOCOL_AH };

    if (ids[target->suite].cipher) {
        proposal.protocol = PROTOCOL_ESP;
        _add(&proposal, TYPE_CIPHER, ids[target->suite].cipher);
    }
    if (ids[target->suite].integrity) {
        _add(&proposal, TYPE_INTEGRITY, ids[target->suite].integrity);
    }
    _add(&proposal, TYPE_ESN, (target->flags & TORPOR_IPSEC_ESN) != 0);
    return proposal;
}

static size_t _spi_size(const ike_proposal_t *proposal)
{
    return proposal->protocol == PROTOCOL_IKE ? 0 : CHILD_SPI_SIZE;
}

static size_t _transform_size(uint8_t type)
{
    return TRANSFORM_SIZE + (type == TYPE_CIPHER ? ATTRIBUTE_SIZE : 0);
}

static size_t _size(const ike_proposal_t *proposal)
{
    size_t size = PROPOSAL_SIZE + _spi_size(proposal);
    for (unsigned i = 0; i < proposal->count; i++) {
        size += _transform_size(proposal->transforms[i].type);
    }
    return size;
}

/* The proposal's number, protocol, SPI size and count of transforms */
static uint32_t _summary(const ike_proposal_t *proposal)
{
    return (uint32_t)proposal->number << 24 | (uint32_t)proposal->protocol << 16 |
           _spi_size(proposal) << 8 | proposal->count;
}

static void _put_proposal(ike_writer_t *out, const ike_proposal_t *proposal, uint32_t spi,
                          bool last)
{
    torpor_ike_put_number(out, 1, last ? 0 : MORE_PROPOSALS);
    torpor_ike_put_number(out, 3, _size(proposal));
    torpor_ike_put_number(out, 4, _summary(proposal));
    torpor_ike_put_number(out, _spi_size(proposal), spi);
    for (unsigned i = 0; i < proposal->count; i++) {
        uint8_t type = proposal->transforms[i].type;
        torpor_ike_put_number(out, 1, i + 1 < proposal->count ? MORE_TRANSFORMS : 0);
        torpor_ike_put_number(out, 3, _transform_size(type));
        torpor_ike_put_number(out, 1, type);
        torpor_ike_put_number(out, 3, proposal->transforms[i].id);
        torpor_ike_put_number(out, _transform_size(type) - TRANSFORM_SIZE, KEY_OF_128_BITS);
    }
}

void torpor_ike_put_proposals(ike_writer_t *out, const ike_proposal_t *proposals, size_t count,
                              uint32_t spi)
{
    torpor_ike_put_payload(out, PAYLOAD_SA);
    for (size_t i = 0; i < count; i++) {
        _put_proposal(out, &proposals[i], spi, i + 1 == count);
    }
}

/* A bit for the transform of ours that this one equals, or 0. */
static unsigned _match(const ike_proposal_t *proposal, const uint8_t *transform, size_t left)
{
    for (unsigned i = 0; i < proposal->count; i++) {
        uint8_t type = proposal->transforms[i].type;
        size_t size = _transform_size(type);
        if (size <= left && transform[TRANSFORM_TYPE] == type &&
            torpor_be_get(transform + TRANSFORM_LENGTH, 2) == size &&
            torpor_be_get(transform + TRANSFORM_ID, 2) == proposal->transforms[i].id &&
            (type != TYPE_CIPHER ||
             torpor_be_get(transform + TRANSFORM_SIZE, ATTRIBUTE_SIZE) == KEY_OF_128_BITS)) {
            return 1u << i;
        }
    }
    return 0;
}

bool torpor_ike_is_chosen(const ike_proposal_t *proposal, torpor_bytes_t sa, uint32_t *spi)
{
    unsigned seen = 0;

    if (sa.len != _size(proposal) || torpor_be_get(sa.data + PROPOSAL_LENGTH, 2) != sa.len ||
        torpor_be_get(sa.data + PROPOSAL_NUMBER, 4) != _summary(proposal)) {
        return false;
    }
    *spi = torpor_be_get(sa.data + PROPOSAL_SIZE, _spi_size(proposal));
    for (size_t at = PROPOSAL_SIZE + _spi_size(proposal); at < sa.len;
         at += _transform_size(sa.data[at + TRANSFORM_TYPE])) {
        unsigned bit = _match(proposal, sa.data + at, sa.len - at);
        if (!bit || seen & bit) {
            return false;
        }
        seen |= bit;
    }
    return true;
}

/* The bits of byte `index` that lie outside a prefix of `length` */
static uint8_t _host_bits(unsigned length, unsigned index)
{
    if (length >= 8 * (index + 1)) {
        return 0;
    }
    return length <= 8 * index ? UINT8_MAX : UINT8_MAX >> length % 8;
}

static void _put_selector(ike_writer_t *out, uint8_t type, const torpor_ipsec_prefix_t *prefix,
                          uint8_t protocol, uint16_t port)
{
    torpor_ike_put_payload(out, type);
    torpor_ike_put_number(out, 1, 1);
    torpor_ike_put_number(out, IKE_LEAD_SIZE - 1, 0);
    torpor_ike_put_number(out, 1, TS_IPV6_RANGE);
    torpor_ike_put_number(out, 1, protocol);
    torpor_ike_put_number(out, 2, TS_IPV6_SIZE);
    torpor_ike_put_number(out, 2, port);
    torpor_ike_put_number(out, 2, port ? port : UINT16_MAX);
    for (unsigned i = 0; i < TORPOR_ADDRESS_SIZE; i++) {
        torpor_ike_put_number(out, 1, prefix->address[i] & ~_host_bits(prefix->length, i));
    }
    for (unsigned i = 0; i < TORPOR_ADDRESS_SIZE; i++) {
        torpor_ike_put_number(out, 1, prefix->address[i] | _host_bits(prefix->length, i));
    }
}

void torpor_ike_put_selectors(ike_writer_t *out, const torpor_ipsec_selector_t *selector)
{
    _put_selector(out, PAYLOAD_TS_I, &selector->local, selector->protocol, selector->local_port);
    _put_selector(out, PAYLOAD_TS_R, &selector->remote, selector->protocol, selector->remote_port);
}

static void _widen_prefix(torpor_ipsec_prefix_t *prefix, const torpor_ipsec_prefix_t *other)
{
    while (prefix->length > other->length || !torpor_ipsec_prefix_has(prefix, other->address)) {
        prefix->length--;
    }
}

static void _widen(torpor_ipsec_selector_t *selector, const torpor_ipsec_selector_t *other)
{
    _widen_prefix(&selector->local, &other->local);
    _widen_prefix(&selector->remote, &other->remote);
    if (selector->protocol != other->protocol) {
        selector->protocol = 0;
    }
    if (!selector->protocol || selector->local_port != other->local_port) {
        selector->local_port = 0;
    }
    if (!selector->protocol || selector->remote_port != other->remote_port) {
        selector->remote_port = 0;
    }
}

static void _set_host(torpor_ipsec_prefix_t *prefix, const uint8_t address[TORPOR_ADDRESS_SIZE])
{
    memcpy(prefix->address, address, TORPOR_ADDRESS_SIZE);
    prefix->length = ADDRESS_BITS;
}

bool torpor_ike_cover_rules(torpor_ike_target_t *target, const torpor_ipsec_t *ipsec)
{
    bool found = false;

    for (unsigned i = 0; i < ipsec->rule_count; i++) {
        const torpor_ipsec_rule_t *rule = &ipsec->rules[i];
        torpor_ipsec_selector_t selector = rule->selector;
        bool tunnel = target->flags & TORPOR_IPSEC_TUNNEL;

        if (rule->action != TORPOR_IPSEC_PROTECT || rule->peer != target->peer) {
            continue;
        }
        if (!tunnel || !selector.has_local) {
            _set_host(&selector.local, target->path.local);
        }
        if (!tunnel) {
            _set_host(&selector.remote, target->path.remote);
        }
        if (found) {
            _widen(&target->selector, &selector);
        }
        else {
            target->selector = selector;
        }
        found = true;
    }
    return found;
}
