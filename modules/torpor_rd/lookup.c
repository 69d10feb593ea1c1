/*
 * SPDX-License-Identifier: MIT
 */

/* Endpoint and resource lookup (RFC 9176, 6): the broker's sensors, then the registrations. */

#include "internal.h"

#define US_PER_SECOND 1000000
#define BURST_US      (4 * (uint64_t)US_PER_SECOND)
#define LOCATION      "/rd/"

/* Bit i stands for filter i. */
typedef uint32_t filters_t;

typedef struct {
    torpor_rd_t *rd;
    torpor_exchange_t *exchange;
    bool endpoints; /* rather than resources */
    torpor_bytes_t filters[TORPOR_COAP_OPTIONS_MAX];
    size_t filter_count;
    uint64_t first; /* the page is the results from first to before end */
    uint64_t end;
    uint32_t matched;
    uint32_t reads;
    filters_t unmet;  /* by the endpoint in hand */
    const char *base; /* of that endpoint */
    char own_base[TORPOR_RD_BASE_SIZE];
} lookup_t;

static filters_t _unmet(const lookup_t *lookup, filters_t filters, const torpor_link_t *link)
{
    for (size_t i = 0; i < lookup->filter_count; i++) {
        if (filters >> i & 1 && torpor_link_matches(link, lookup->filters[i])) {
            filters &= ~((filters_t)1 << i);
        }
    }
    return filters;
}

static void _found(lookup_t *lookup, const torpor_link_t *link)
{
    if (lookup->matched >= lookup->first && lookup->matched < lookup->end) {
        torpor_body_put_link(&lookup->exchange->body, link);
    }
    lookup->matched++;
}

/* A filter is met by a link or by its endpoint, in either kind of lookup. */
static void _visit_link(void *context, const torpor_link_t *link)
{
    lookup_t *lookup = context;
    char target[URI_SIZE];
    torpor_link_t resolved = { target, link->attributes, link->count };

    torpor_rd_resolve(target, lookup->base, link->target);
    filters_t unmet = _unmet(lookup, lookup->unmet, &resolved);
    if (lookup->endpoints) {
        lookup->unmet = unmet;
    }
    else if (!unmet) {
        _found(lookup, &resolved);
    }
}

/* Returns whether the endpoint's links matter. */
static bool _begin_endpoint(lookup_t *lookup, torpor_rd_link_t *endpoint)
{
    if (lookup->endpoints) {
        endpoint->attributes[endpoint->link.count++] =
            (torpor_attribute_t){ "rt", TEXT("core.rd-ep") };
    }
    lookup->base = torpor_rd_link_value(endpoint, "base");
    lookup->unmet = _unmet(lookup, ((filters_t)1 << lookup->filter_count) - 1, &endpoint->link);
    return !lookup->endpoints || lookup->unmet;
}

static void _end_endpoint(lookup_t *lookup, const torpor_rd_link_t *endpoint)
{
    if (lookup->endpoints && !lookup->unmet) {
        _found(lookup, &endpoint->link);
    }
}

/* Spares reading a record, as for all sensors but one in a lookup by name. */
static bool _sensor_links_could_match(const lookup_t *lookup)
{
    for (size_t i = 0; i < lookup->filter_count; i++) {
        torpor_bytes_t name = query_name(lookup->filters[i]);

        if (lookup->unmet >> i & 1 && !torpor_bytes_are(name, "rt") &&
            !torpor_bytes_are(name, "href") && !torpor_bytes_are(name, "obs")) {
            return false;
        }
    }
    return true;
}

static void _visit_sensor(lookup_t *lookup, uint32_t slot)
{
    torpor_broker_t *broker = lookup->rd->config->broker;
    char location[sizeof(LOCATION) + TORPOR_IDENTITY_HEX] = LOCATION;
    char *name = location + strlen(LOCATION);
    torpor_rd_link_t endpoint;

    if (!torpor_slot_is_sensor(&broker->config->slots[slot]) ||
        !torpor_broker_shows(broker, lookup->exchange->peer, slot)) {
        return;
    }
    torpor_identity_text(name, broker->config->slots[slot].identity);
    endpoint.attributes[0] = (torpor_attribute_t){ "ep", torpor_text(name) };
    endpoint.attributes[1] = (torpor_attribute_t){ "et", TEXT(SENSOR_TYPE) };
    endpoint.attributes[2] = (torpor_attribute_t){ "base", torpor_text(lookup->own_base) };
    endpoint.link = (torpor_link_t){ location, endpoint.attributes, 3 };
    if (_begin_endpoint(lookup, &endpoint) && _sensor_links_could_match(lookup)) {
        lookup->reads++;
        torpor_broker_links(broker, slot, _visit_link, lookup);
    }
    _end_endpoint(lookup, &endpoint);
}

static void _visit_registered_link(lookup_t *lookup, torpor_rd_link_t *link)
{
    char anchor[URI_SIZE];

    for (size_t i = 0; i < link->link.count; i++) {
        torpor_attribute_t *attribute = &link->attributes[i];

        if (strcmp(attribute->name, "anchor") == 0) {
            torpor_rd_resolve(anchor, lookup->base, (const char *)attribute->value.data);
            attribute->value = torpor_text(anchor);
        }
    }
    _visit_link(lookup, &link->link);
}

/* A link-local address means something else on another link. The broker's host is on all links. */
static bool _reachable(const lookup_t *lookup, const torpor_rd_registration_t *registration)
{
    uint16_t zone = registration->explicit_base ? 0 : registration->owner.endpoint.zone;

    return zone == 0 || zone == lookup->exchange->peer->endpoint.zone ||
           torpor_endpoint_is_loopback(&lookup->exchange->peer->endpoint);
}

static bool _shown(const lookup_t *lookup, const torpor_rd_registration_t *registration)
{
    const torpor_broker_peer_t *peer = lookup->exchange->peer;

    return torpor_broker_shows_all(lookup->rd->config->broker, peer) ||
           torpor_rd_made_by(registration, peer);
}

static void _visit_registration(lookup_t *lookup, const torpor_rd_registration_t *registration)
{
    char location[sizeof(LOCATION "ffffffff")] = LOCATION;
    torpor_rd_link_t endpoint;
    torpor_rd_link_t link;
    size_t at = 0;

    if (!_reachable(lookup, registration) || !_shown(lookup, registration) ||
        !torpor_rd_list_next(&registration->list, &at, &endpoint)) {
        return;
    }
    torpor_rd_location(location + strlen(LOCATION), registration->number);
    endpoint.link.target = location;
    if (_begin_endpoint(lookup, &endpoint)) {
        while (torpor_rd_list_next(&registration->list, &at, &link)) {
            _visit_registered_link(lookup, &link);
        }
    }
    _end_endpoint(lookup, &endpoint);
}

/* The same search of the same directory from the same place has the same hash. */
static torpor_bookmark_t _start_of(const lookup_t *lookup)
{
    const uint32_t state[] = { lookup->rd->config->broker->version, lookup->rd->version,
                               lookup->endpoints, lookup->exchange->peer->endpoint.zone,
                               torpor_endpoint_is_loopback(&lookup->exchange->peer->endpoint) };
    const uint64_t page[] = { lookup->first, lookup->end };
    uint32_t hash = torpor_coap_hash(0, state, sizeof(state));

    hash = torpor_broker_hash_view(lookup->rd->config->broker, lookup->exchange->peer, hash);
    hash = torpor_coap_hash(hash, lookup->own_base, strlen(lookup->own_base) + 1);
    for (size_t i = 0; i < lookup->filter_count; i++) {
        hash = torpor_coap_hash(hash, &lookup->filters[i].len, sizeof(size_t));
        hash = torpor_coap_hash(hash, lookup->filters[i].data, lookup->filters[i].len);
    }
    return (torpor_bookmark_t){ .search = hash,
                                .page = torpor_coap_hash(hash, page, sizeof(page)) };
}

static void _walk(lookup_t *lookup)
{
    const torpor_rd_t *rd = lookup->rd;
    torpor_body_t *body = &lookup->exchange->body;
    torpor_bookmark_t *bookmark =
        torpor_body_resume(body, lookup->rd->bookmarks, _start_of(lookup), lookup->first);
    uint32_t sensors = rd->config->broker->slots_end;

    lookup->matched = bookmark->matched;
    for (uint32_t position = bookmark->position;
         position < sensors + rd->end && lookup->matched < lookup->end && !torpor_body_enough(body);
         position++) {
        /* The broker may yet shrink this block, so only its start is certain to have been sent. */
        if (body->len <= body->offset) {
            bookmark->position = position;
            bookmark->matched = lookup->matched;
            bookmark->written = body->len;
        }
        if (position < sensors) {
            _visit_sensor(lookup, position);
        }
        else {
            _visit_registration(lookup, &rd->config->registrations[position - sensors]);
        }
    }
    body->etag = bookmark->page;
}

static refusal_t _read_query(lookup_t *lookup)
{
    const torpor_coap_t *request = lookup->exchange->request;
    uint64_t page = 0;
    uint64_t count = UINT32_MAX;
    bool paged = false;
    bool counted = false;

    for (unsigned i = 0;; i++) {
        torpor_bytes_t query = torpor_coap_get(request, TORPOR_COAP_URI_QUERY, i);
        if (!query.data) {
            break;
        }
        if (torpor_bytes_are(query_name(query), "page")) {
            paged = true;
        }
        else if (torpor_bytes_are(query_name(query), "count")) {
            counted = true;
        }
        else if (query.len > 0) {
            lookup->filters[lookup->filter_count++] = query;
        }
    }
    if ((paged && !torpor_coap_decimal(&page, torpor_coap_query(request, "page"))) ||
        ((paged || counted) && !torpor_coap_decimal(&count, torpor_coap_query(request, "count"))) ||
        (page | count) > UINT32_MAX) {
        return REFUSED(BAD_REQUEST, "page needs count, and both are whole numbers");
    }
    lookup->first = page * count;
    lookup->end = lookup->first + count;
    return ACCEPTED;
}

static void _find_own_base(lookup_t *lookup)
{
    const torpor_rd_config_t *config = lookup->rd->config;
    torpor_endpoint_t local;

    if (config->base) {
        strncpy(lookup->own_base, config->base, sizeof(lookup->own_base) - 1);
    }
    else {
        const char *scheme = config->reached(lookup->exchange->peer, &local);
        torpor_rd_base_of(lookup->own_base, scheme, &local);
    }
}

refusal_t torpor_rd_look_up(torpor_rd_t *rd, torpor_exchange_t *exchange, bool endpoints)
{
    lookup_t lookup = { .rd = rd, .exchange = exchange, .endpoints = endpoints };
    uint32_t accept = torpor_coap_get_uint(exchange->request, TORPOR_COAP_ACCEPT);
    uint64_t now_us = exchange->now.ms * (US_PER_SECOND / TORPOR_MS_PER_SECOND);
    uint32_t rate = exchange->peer->proven ? 0 : rd->config->read_rate;
    refusal_t refusal = _read_query(&lookup);

    if (refusal.code) {
        return refusal;
    }
    if (accept != TORPOR_COAP_ABSENT && accept != TORPOR_FORMAT_LINKS) {
        return REFUSED(NOT_ACCEPTABLE, "only link format (40)");
    }
    if (rate > 0 && rd->busy_until > now_us + BURST_US) {
        return REFUSED(TOO_MANY_REQUESTS, "too many lookups");
    }
    _find_own_base(&lookup);
    _walk(&lookup);
    if (rate > 0) {
        rd->busy_until = (rd->busy_until > now_us ? rd->busy_until : now_us) +
                         (uint64_t)lookup.reads * US_PER_SECOND / rate;
    }
    exchange->response->code = TORPOR_COAP_CONTENT;
    torpor_coap_add_uint(exchange->response, TORPOR_COAP_FORMAT, TORPOR_FORMAT_LINKS);
    return ACCEPTED;
}
