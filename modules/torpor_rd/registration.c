/*
 * SPDX-License-Identifier: MIT
 */

/* Registration, update and removal (RFC 9176, 5). A change is drafted whole, then stored. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "internal.h"
#include "torpor/crypto.h"

#define DEFAULT_LIFETIME 90000

static refusal_t _packed(int result, const char *malformed)
{
    return result == 0        ? ACCEPTED :
           result == -ENOBUFS ? REFUSED(TOO_LARGE, "the registration is too large") :
           result == -E2BIG   ? REFUSED(TOO_LARGE, "over 16 attributes, or too long a target") :
                                REFUSED(BAD_REQUEST, malformed);
}

static torpor_rd_owner_t _owner(const torpor_broker_peer_t *peer)
{
    torpor_rd_owner_t owner = { .endpoint = peer->endpoint, .proven = peer->proven };
    uint8_t hash[TORPOR_SHA256_SIZE];

    if (peer->principal) {
        torpor_sha256(hash, peer->principal, strlen(peer->principal));
        memcpy(owner.principal, hash, sizeof(owner.principal));
        owner.authenticated = true;
        owner.is_operator = strcmp(peer->principal, TORPOR_OPERATOR) == 0;
    }
    return owner;
}

bool torpor_rd_same_address(const torpor_endpoint_t *one, const torpor_endpoint_t *other)
{
    return one->zone == other->zone &&
           memcmp(one->address, other->address, sizeof(one->address)) == 0;
}

static bool _may_change(const torpor_rd_owner_t *client, const torpor_rd_owner_t *owner)
{
    if (client->is_operator) {
        return true;
    }
    if (owner->authenticated) {
        return client->authenticated &&
               memcmp(client->principal, owner->principal, sizeof(owner->principal)) == 0;
    }
    return torpor_rd_same_address(&client->endpoint, &owner->endpoint) &&
           (client->proven || !owner->proven);
}

bool torpor_rd_made_by(const torpor_rd_registration_t *entry, const torpor_broker_peer_t *peer)
{
    torpor_rd_owner_t client = _owner(peer);

    client.is_operator = false;
    return entry->owner.authenticated && _may_change(&client, &entry->owner);
}

/* A name that was registered with more than an address is never given up. */
static torpor_rd_contest_t _uncontested(const torpor_exchange_t *exchange)
{
    bool plain = exchange->bare && !exchange->peer->proven && !exchange->peer->principal;
    return (torpor_rd_contest_t){ .link = plain ? exchange->peer->link : NULL,
                                  .state = plain ? UNCONTESTED : UNPINGABLE };
}

static void _parameters(const torpor_rd_registration_t *registration, torpor_rd_link_t *parameters)
{
    size_t at = 0;

    parameters->link = (torpor_link_t){ "", parameters->attributes, 0 };
    torpor_rd_list_next(&registration->list, &at, parameters);
}

static size_t _occurrences(const torpor_rd_link_t *link, const char *name)
{
    size_t count = 0;

    for (size_t i = 0; i < link->link.count; i++) {
        count += strcmp(link->attributes[i].name, name) == 0;
    }
    return count;
}

static refusal_t _add_parameter(torpor_rd_registration_t *draft, torpor_bytes_t name,
                                torpor_bytes_t value)
{
    return _packed(torpor_rd_list_add_attribute(&draft->list, name, value),
                   "a parameter is not printable UTF-8 under a plain name");
}

/* Starts the draft's list with the request's query. */
static refusal_t _add_query(const torpor_rd_t *rd, const torpor_coap_t *request,
                            torpor_rd_registration_t *draft)
{
    uint64_t lifetime = draft->lifetime;

    draft->list = (torpor_rd_list_t){ .data = text_buffer(rd, 0), .size = rd->config->text_size };
    refusal_t refusal = _packed(torpor_rd_list_add_link(&draft->list, torpor_text("")), "");

    for (unsigned i = 0; !refusal.code; i++) {
        torpor_bytes_t value = torpor_coap_get(request, TORPOR_COAP_URI_QUERY, i);
        if (!value.data) {
            break;
        }
        torpor_bytes_t name = torpor_bytes_cut(&value, '=');
        if (!torpor_bytes_are(name, "lt")) {
            refusal = _add_parameter(draft, name, value);
        }
        else if (!torpor_coap_decimal(&lifetime, value) || lifetime == 0 || lifetime > UINT32_MAX) {
            refusal = REFUSED(BAD_REQUEST, "lt must be 1 to 4294967295");
        }
    }
    draft->lifetime = (uint32_t)lifetime;
    return refusal;
}

static refusal_t _add_source_as_base(const torpor_rd_t *rd, const torpor_broker_peer_t *peer,
                                     torpor_rd_registration_t *draft)
{
    torpor_endpoint_t local;
    char base[TORPOR_RD_BASE_SIZE];

    torpor_rd_base_of(base, rd->config->reached(peer, &local), &peer->endpoint);
    return _add_parameter(draft, torpor_text("base"), torpor_text(base));
}

static bool _name_valid(const char *name)
{
    return name && *name && strlen(name) <= TORPOR_RD_NAME_MAX;
}

static refusal_t _check_parameters(const torpor_rd_registration_t *draft)
{
    static const char *const unsuitable[] = { "anchor", "count", "href", "lt", "page", "rt" };
    torpor_rd_link_t parameters;

    _parameters(draft, &parameters);
    const char *base = torpor_rd_link_value(&parameters, "base");
    size_t sectors = _occurrences(&parameters, "d");

    if (_occurrences(&parameters, "ep") != 1 ||
        !_name_valid(torpor_rd_link_value(&parameters, "ep"))) {
        return REFUSED(BAD_REQUEST, "give one ep of 1 to 63 bytes");
    }
    if (sectors > 1 || (sectors == 1 && !_name_valid(torpor_rd_link_value(&parameters, "d")))) {
        return REFUSED(BAD_REQUEST, "give at most one d of 1 to 63 bytes");
    }
    if (_occurrences(&parameters, "base") != 1 || !base || !torpor_rd_base_valid(base)) {
        return REFUSED(BAD_REQUEST, "base must be one URI like coap://host, of up to 95 bytes");
    }
    for (size_t i = 0; i < TORPOR_COUNT(unsuitable); i++) {
        if (_occurrences(&parameters, unsuitable[i]) > 0) {
            return REFUSED(BAD_REQUEST, "that parameter is for lookups");
        }
    }
    return torpor_rd_check_reserved(&parameters);
}

refusal_t torpor_rd_draft(const torpor_rd_t *rd, const torpor_exchange_t *exchange,
                          torpor_rd_registration_t *draft)
{
    *draft = (torpor_rd_registration_t){
        .lifetime = DEFAULT_LIFETIME,
        .owner = _owner(exchange->peer),
        .contest = _uncontested(exchange),
        .explicit_base = torpor_coap_query(exchange->request, "base").data != NULL,
    };
    refusal_t refusal = _add_query(rd, exchange->request, draft);

    if (!refusal.code && !draft->explicit_base) {
        refusal = _add_source_as_base(rd, exchange->peer, draft);
    }
    return refusal.code ? refusal : _check_parameters(draft);
}

refusal_t torpor_rd_add_links(torpor_rd_registration_t *draft, torpor_bytes_t text)
{
    size_t at = draft->list.len;
    refusal_t refusal = _packed(torpor_rd_list_parse(&draft->list, text), "malformed link format");
    torpor_rd_link_t link;

    while (!refusal.code && torpor_rd_list_next(&draft->list, &at, &link)) {
        const char *anchor = torpor_rd_link_value(&link, "anchor");

        if (!torpor_rd_reference_valid(link.link.target) ||
            _occurrences(&link, "anchor") != (anchor != NULL) ||
            (anchor && !torpor_rd_reference_valid(anchor))) {
            return REFUSED(BAD_REQUEST, "a target or anchor must be one URI or absolute path");
        }
        refusal = torpor_rd_check_reserved(&link);
    }
    return refusal;
}

static bool _same_value(const torpor_rd_link_t *one, const torpor_rd_link_t *other,
                        const char *name)
{
    const char *first = torpor_rd_link_value(one, name);
    const char *second = torpor_rd_link_value(other, name);

    return first && second ? strcmp(first, second) == 0 : first == second;
}

refusal_t torpor_rd_place(const torpor_rd_t *rd, const torpor_rd_registration_t *draft,
                          torpor_rd_registration_t **entry)
{
    const torpor_rd_config_t *config = rd->config;
    torpor_rd_link_t wanted;
    torpor_rd_link_t held;
    torpor_rd_registration_t *namesake = NULL;
    uint32_t from_address = 0;

    _parameters(draft, &wanted);
    *entry = rd->end < config->registration_count ? &config->registrations[rd->end] : NULL;
    for (uint32_t i = rd->end; i-- > 0;) {
        torpor_rd_registration_t *other = &config->registrations[i];

        if (other->list.len == 0) {
            *entry = other;
            continue;
        }
        _parameters(other, &held);
        if (_same_value(&wanted, &held, "ep") && _same_value(&wanted, &held, "d")) {
            namesake = other;
        }
        from_address += torpor_rd_same_address(&draft->owner.endpoint, &other->owner.endpoint);
    }
    *entry = namesake ? namesake : *entry;
    if (namesake && _may_change(&draft->owner, &namesake->owner)) {
        return ACCEPTED;
    }
    if (namesake && namesake->contest.state != ABANDONED) {
        return REFUSED(FORBIDDEN, "another client has that name");
    }
    if (from_address >= config->per_address && !draft->owner.is_operator) {
        return REFUSED(FORBIDDEN, "too many registrations from this address");
    }
    return *entry ? ACCEPTED : REFUSED(UNAVAILABLE, "the directory is full");
}

refusal_t torpor_rd_claim(const torpor_rd_t *rd, torpor_exchange_t *exchange,
                          const torpor_rd_registration_t *draft)
{
    torpor_rd_registration_t *entry;
    refusal_t refusal = torpor_rd_place(rd, draft, &entry);

    if (entry && entry->list.len > 0 && !_may_change(&draft->owner, &entry->owner)) {
        refusal = torpor_rd_contest(rd, exchange, entry);
        return refusal.code ? refusal : torpor_rd_place(rd, draft, &entry);
    }
    return refusal;
}

void torpor_rd_move(torpor_rd_registration_t *draft, char *buffer)
{
    memcpy(buffer, draft->list.data, draft->list.len);
    draft->list.data = buffer;
}

static void _write(torpor_rd_t *rd, torpor_rd_registration_t *entry,
                   const torpor_rd_registration_t *draft, torpor_now_t now)
{
    uint32_t index = (uint32_t)(entry - rd->config->registrations);

    /* A mere refresh leaves lookups in progress alone. */
    rd->version += entry->list.len != draft->list.len ||
                   entry->owner.endpoint.zone != draft->owner.endpoint.zone ||
                   memcmp(entry->list.data, draft->list.data, draft->list.len) != 0;
    *entry = *draft;
    torpor_rd_move(entry, text_buffer(rd, 1 + rd->config->fetch_count + index));
    entry->expires = now.ms + (uint64_t)entry->lifetime * TORPOR_MS_PER_SECOND;
    rd->next_expiry = entry->expires < rd->next_expiry ? entry->expires : rd->next_expiry;
    rd->end = index < rd->end ? rd->end : index + 1;
}

static torpor_rd_registration_t *_at(const torpor_rd_t *rd, uint32_t number)
{
    for (uint32_t i = 0; i < rd->end; i++) {
        torpor_rd_registration_t *entry = &rd->config->registrations[i];
        if (entry->list.len > 0 && entry->number == number) {
            return entry;
        }
    }
    return NULL;
}

refusal_t torpor_rd_store(torpor_rd_t *rd, torpor_rd_registration_t *draft, torpor_now_t now)
{
    torpor_rd_registration_t *entry;
    refusal_t refusal = torpor_rd_place(rd, draft, &entry);

    if (refusal.code) {
        return refusal;
    }
    /* Random, so that a location from before a restart does not name another registration. */
    draft->number = entry->number;
    if (entry->list.len == 0) {
        torpor_rng_t *rng = rd->config->broker->config->rng;
        if (torpor_rng_read(rng, &draft->number, sizeof(draft->number)) < 0) {
            return REFUSED(UNAVAILABLE, "no entropy");
        }
        while (_at(rd, draft->number)) {
            draft->number++;
        }
    }
    _write(rd, entry, draft, now);
    return ACCEPTED;
}

static void _remove(torpor_rd_t *rd, torpor_rd_registration_t *entry)
{
    entry->list.len = 0;
    rd->version++;
}

void torpor_rd_expire(torpor_rd_t *rd, torpor_now_t now)
{
    if (now.ms < rd->next_expiry) {
        return;
    }
    rd->next_expiry = UINT64_MAX;
    for (uint32_t i = 0; i < rd->end; i++) {
        torpor_rd_registration_t *entry = &rd->config->registrations[i];

        if (entry->list.len > 0 && entry->expires <= now.ms) {
            _remove(rd, entry);
        }
        else if (entry->list.len > 0 && entry->expires < rd->next_expiry) {
            rd->next_expiry = entry->expires;
        }
    }
}

void torpor_rd_location(char location[sizeof("ffffffff")], uint32_t number)
{
    snprintf(location, sizeof("ffffffff"), "%08" PRIx32, number);
}

refusal_t torpor_rd_register(torpor_rd_t *rd, torpor_exchange_t *exchange)
{
    uint32_t format = torpor_coap_get_uint(exchange->request, TORPOR_COAP_FORMAT);
    torpor_rd_registration_t draft;

    if (format != TORPOR_COAP_ABSENT && format != TORPOR_FORMAT_LINKS) {
        return REFUSED(BAD_FORMAT, "send link format (40)");
    }
    refusal_t refusal = torpor_rd_draft(rd, exchange, &draft);
    refusal = refusal.code ? refusal : torpor_rd_add_links(&draft, exchange->request->payload);
    refusal = refusal.code ? refusal : torpor_rd_claim(rd, exchange, &draft);
    refusal = refusal.code ? refusal : torpor_rd_store(rd, &draft, exchange->now);
    if (!refusal.code) {
        torpor_rd_location(rd->location, draft.number);
        exchange->response->code = TORPOR_COAP_CREATED;
        torpor_coap_add_path(exchange->response, TORPOR_COAP_LOCATION_PATH, "rd");
        torpor_coap_add_path(exchange->response, TORPOR_COAP_LOCATION_PATH, rd->location);
    }
    return refusal;
}

/* Completes a draft of new parameters with those of `entry` that they leave, and its links. */
static refusal_t _inherit(torpor_rd_registration_t *draft, const torpor_rd_registration_t *entry)
{
    refusal_t refusal = ACCEPTED;
    torpor_rd_link_t given;
    torpor_rd_link_t held;
    size_t links_at = 0;

    _parameters(draft, &given);
    if (_occurrences(&given, "ep") > 0 || _occurrences(&given, "d") > 0) {
        return REFUSED(BAD_REQUEST, "ep and d cannot change");
    }
    torpor_rd_list_next(&entry->list, &links_at, &held);
    for (size_t i = 0; i < held.link.count && !refusal.code; i++) {
        const torpor_attribute_t *parameter = &held.attributes[i];
        if (_occurrences(&given, parameter->name) == 0) {
            refusal = _add_parameter(draft, torpor_text(parameter->name), parameter->value);
        }
    }
    size_t len = entry->list.len - links_at;
    if (refusal.code || draft->list.len + len > draft->list.size) {
        return refusal.code ? refusal : _packed(-ENOBUFS, "");
    }
    memcpy(draft->list.data + draft->list.len, entry->list.data + links_at, len);
    draft->list.len += len;
    return ACCEPTED;
}

static refusal_t _update(torpor_rd_t *rd, torpor_exchange_t *exchange,
                         torpor_rd_registration_t *entry)
{
    torpor_rd_registration_t draft = *entry;
    torpor_rd_owner_t client = _owner(exchange->peer);
    bool by_owner = !client.is_operator || entry->owner.is_operator;
    bool moved = !_may_change(&client, &entry->owner);

    /* Pings must go to where it was last heard. */
    if (moved ||
        (entry->contest.state != UNPINGABLE && _uncontested(exchange).state != UNPINGABLE)) {
        draft.owner = client;
        draft.contest = _uncontested(exchange);
    }
    if (exchange->request->payload.len > 0) {
        return REFUSED(BAD_REQUEST, "to change links, register again");
    }
    draft.explicit_base |= torpor_coap_query(exchange->request, "base").data != NULL;
    refusal_t refusal = _add_query(rd, exchange->request, &draft);
    if (!refusal.code && !draft.explicit_base && by_owner) {
        refusal = _add_source_as_base(rd, exchange->peer, &draft);
        draft.owner.endpoint.zone = exchange->peer->endpoint.zone;
    }
    refusal = refusal.code ? refusal : _inherit(&draft, entry);
    refusal = refusal.code ? refusal : _check_parameters(&draft);
    refusal = refusal.code || !moved ? refusal : torpor_rd_claim(rd, exchange, &draft);
    if (!refusal.code) {
        _write(rd, entry, &draft, exchange->now);
        exchange->response->code = TORPOR_COAP_CHANGED;
    }
    return refusal;
}

static torpor_rd_registration_t *_find(const torpor_rd_t *rd, torpor_bytes_t location)
{
    uint8_t number[sizeof(uint32_t)];
    bool valid = torpor_hex_decode(number, sizeof(number), location) == sizeof(number);

    return valid ? _at(rd, torpor_be_get(number, sizeof(number))) : NULL;
}

refusal_t torpor_rd_change(torpor_rd_t *rd, torpor_exchange_t *exchange, torpor_bytes_t location)
{
    torpor_rd_registration_t *entry = _find(rd, location);
    torpor_rd_owner_t client = _owner(exchange->peer);
    uint8_t identity[TORPOR_IDENTITY_SIZE];

    if (torpor_identity_parse(identity, location)) {
        return REFUSED(FORBIDDEN, "a sensor's entry follows the broker");
    }
    if (!entry) {
        return REFUSED(NOT_FOUND, "not registered");
    }
    if (exchange->request->code == TORPOR_COAP_POST) {
        return _update(rd, exchange, entry);
    }
    if (!_may_change(&client, &entry->owner)) {
        return REFUSED(FORBIDDEN, "not your registration");
    }
    _remove(rd, entry);
    exchange->response->code = TORPOR_COAP_DELETED;
    return ACCEPTED;
}
