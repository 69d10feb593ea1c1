/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A directory that restarts may give an old location to another endpoint. So no location is kept:
 * a refresh registers again, and a removal registers without links to learn what to delete.
 */

#include <inttypes.h>
#include <stdio.h>

#include "internal.h"
#include "torpor/rd/registrar.h"

#define SLOTS_AT_ONCE       64
#define IDLE_MS             250
#define CHECK_MAX_MS        30000
#define CHECKS_PER_LIFETIME 8
#define PAUSE_MAX_SECONDS   32
#define WITHDRAWN_LIFETIME  60
#define CLASS_OF(code)      ((code) >> 5)

enum {
    FIND_REGISTRATION,
    FIND_LOOKUP,
    SWEEP,
    REGISTER,
    WITHDRAW,
    REMOVE,
    CHECK,
};

static uint64_t _lifetime_ms(const torpor_registrar_t *registrar)
{
    return (uint64_t)registrar->lifetime * TORPOR_MS_PER_SECOND;
}

static void _put_link(void *body, const torpor_link_t *link)
{
    torpor_body_put_link(body, link);
}

/* The links of the slot in hand, with the block that is to be sent */
static torpor_body_t _links(torpor_registrar_t *registrar)
{
    torpor_body_t body;

    torpor_body_init(&body, registrar->block, sizeof(registrar->block), registrar->block1);
    torpor_broker_links(registrar->broker, registrar->slot, _put_link, &body);
    return body;
}

static uint8_t _step_for_slot(torpor_registrar_t *registrar, torpor_now_t now)
{
    const torpor_broker_slot_t *slot = &registrar->broker->config->slots[registrar->slot];
    torpor_registrar_entry_t *entry = &registrar->entries[registrar->slot];
    bool same = memcmp(slot->identity, entry->identity, TORPOR_IDENTITY_SIZE) == 0;

    registrar->block1 = TORPOR_COAP_ABSENT;
    if (entry->offered && !(torpor_slot_is_sensor(slot) && same)) {
        /* A sensor that moved to another slot is registered from there. */
        for (uint32_t i = 0; i < registrar->broker->slots_end; i++) {
            if (memcmp(registrar->entries[i].identity, entry->identity, TORPOR_IDENTITY_SIZE) ==
                0) {
                registrar->entries[i].due = 0;
                registrar->sweep_at = i < registrar->slot ? now.ms : registrar->sweep_at;
            }
        }
        return WITHDRAW;
    }
    if (torpor_slot_is_sensor(slot) &&
        (!entry->offered || now.ms >= entry->due ||
         (registrar->changed && _links(registrar).etag != entry->digest))) {
        memcpy(entry->identity, slot->identity, TORPOR_IDENTITY_SIZE);
        entry->offered = true;
        entry->due = 0;
        return REGISTER;
    }
    return SWEEP;
}

static void _pass_slot(torpor_registrar_t *registrar)
{
    const torpor_registrar_entry_t *entry = &registrar->entries[registrar->slot++];

    if (entry->accepted &&
        (!registrar->witness || entry->due < registrar->entries[registrar->witness - 1].due)) {
        registrar->witness = registrar->slot;
    }
    registrar->step = SWEEP;
}

/* Compares a few slots with what the directory was told, until one needs a request. */
static void _sweep(torpor_registrar_t *registrar, torpor_now_t now)
{
    if (!registrar->sweeping) {
        uint64_t interval = _lifetime_ms(registrar) / CHECKS_PER_LIFETIME;

        registrar->changed = registrar->version != registrar->broker->version;
        if (!registrar->changed && now.ms < registrar->sweep_at) {
            return;
        }
        registrar->version = registrar->broker->version;
        registrar->sweep_at = now.ms + (interval < CHECK_MAX_MS ? interval : CHECK_MAX_MS);
        registrar->slot = registrar->witness = 0;
        registrar->sweeping = true;
    }
    for (unsigned i = 0; i < SLOTS_AT_ONCE; i++) {
        if (registrar->slot >= registrar->broker->slots_end) {
            registrar->sweeping = false;
            registrar->step = registrar->witness && *registrar->lookup ? CHECK : SWEEP;
            return;
        }
        registrar->step = _step_for_slot(registrar, now);
        if (registrar->step != SWEEP) {
            return;
        }
        _pass_slot(registrar);
    }
}

static void _add_query(torpor_coap_t *request, const char *query)
{
    torpor_coap_add(request, TORPOR_COAP_URI_QUERY, query, strlen(query));
}

/* Empty segments count, as in `/reg/1/`. */
static void _begin_request(torpor_coap_t *request, uint8_t method, const char *path)
{
    torpor_coap_init(request, method, true);
    for (const char *slash = path[1] ? path : NULL; slash; slash = strchr(slash + 1, '/')) {
        torpor_coap_add(request, TORPOR_COAP_URI_PATH, slash + 1, strcspn(slash + 1, "/"));
    }
}

static void _add_name(torpor_registrar_t *registrar, torpor_coap_t *request, uint32_t slot)
{
    torpor_identity_path(registrar->name_query, "ep=", registrar->entries[slot].identity,
                         torpor_text(""));
    _add_query(request, registrar->name_query);
}

static void _start_registration(torpor_registrar_t *registrar, torpor_coap_t *request,
                                uint32_t lifetime)
{
    snprintf(registrar->lifetime_query, sizeof(registrar->lifetime_query), "lt=%" PRIu32, lifetime);
    snprintf(registrar->base_query, sizeof(registrar->base_query), "base=%s", registrar->base);
    _begin_request(request, TORPOR_COAP_POST, registrar->registration);
    torpor_coap_add_uint(request, TORPOR_COAP_FORMAT, TORPOR_FORMAT_LINKS);
    _add_name(registrar, request, registrar->slot);
    _add_query(request, "et=" SENSOR_TYPE);
    _add_query(request, registrar->lifetime_query);
    _add_query(request, registrar->base_query);
}

/* False if the slot has changed under the transfer. */
static bool _add_links(torpor_registrar_t *registrar, torpor_coap_t *request)
{
    const torpor_broker_slot_t *slot = &registrar->broker->config->slots[registrar->slot];
    torpor_body_t body = _links(registrar);

    if (memcmp(slot->identity, registrar->entries[registrar->slot].identity,
               TORPOR_IDENTITY_SIZE) != 0 ||
        (body.offset > 0 && (body.etag != registrar->digest || body.offset >= body.len))) {
        return false;
    }
    registrar->digest = body.etag;
    torpor_body_attach(&body, request, TORPOR_COAP_BLOCK1);
    registrar->block1 = torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1);
    return true;
}

static const char *_wanted_type(const torpor_registrar_t *registrar)
{
    return registrar->step == FIND_REGISTRATION ? "rt=core.rd" : "rt=core.rd-lookup-ep";
}

uint32_t torpor_registrar_next(torpor_registrar_t *registrar, torpor_coap_t *request,
                               torpor_now_t now)
{
    if (now.ms < registrar->wait_until) {
        return (uint32_t)(registrar->wait_until - now.ms);
    }
    if (registrar->step == SWEEP) {
        _sweep(registrar, now);
    }
    switch (registrar->step) {
    case SWEEP:
        return registrar->sweeping ? 1 : IDLE_MS;
    case REGISTER:
        _start_registration(registrar, request, registrar->lifetime);
        if (!_add_links(registrar, request)) {
            registrar->step = SWEEP;
            return 1;
        }
        break;
    case WITHDRAW:
        _start_registration(registrar, request, WITHDRAWN_LIFETIME);
        break;
    case REMOVE:
        _begin_request(request, TORPOR_COAP_DELETE, registrar->location);
        break;
    case CHECK:
        _begin_request(request, TORPOR_COAP_GET, registrar->lookup);
        _add_name(registrar, request, registrar->witness - 1);
        break;
    default:
        _begin_request(request, TORPOR_COAP_GET, "/.well-known/core");
        _add_query(request, _wanted_type(registrar));
    }
    if (registrar->echo_len > 0) {
        torpor_coap_add(request, TORPOR_COAP_ECHO, registrar->echo, registrar->echo_len);
    }
    return 0;
}

/* Starts again from discovery, after a pause that doubles. */
static void _fail(torpor_registrar_t *registrar, const char *why, torpor_now_t now)
{
    registrar->trouble = why;
    registrar->pause = (uint8_t)torpor_backoff(registrar->pause, 1, PAUSE_MAX_SECONDS);
    registrar->wait_until = now.ms + (uint64_t)registrar->pause * TORPOR_MS_PER_SECOND;
    registrar->step = FIND_REGISTRATION;
    registrar->sweep_at = 0;
}

/* A request has room for this many segments beside its other options. */
static bool _path_usable(const char *path)
{
    const size_t other_options = 7;
    size_t segments = 0;

    for (const char *c = path; *c; c++) {
        segments += *c == '/';
    }
    return path[0] == '/' && strlen(path) < TORPOR_REGISTRAR_PATH_SIZE &&
           segments + other_options <= TORPOR_COAP_OPTIONS_MAX;
}

static bool _take_interface(const torpor_registrar_t *registrar, const torpor_coap_t *response,
                            char path[TORPOR_REGISTRAR_PATH_SIZE])
{
    char packed[TORPOR_REGISTRAR_LIST_SIZE];
    torpor_rd_list_t list = { .data = packed, .size = sizeof(packed) };
    torpor_rd_link_t link;

    path[0] = '\0';
    if (response->code != TORPOR_COAP_CONTENT ||
        torpor_rd_list_parse(&list, response->payload) < 0) {
        return false;
    }
    for (size_t at = 0; torpor_rd_list_next(&list, &at, &link);) {
        const char *authority = strstr(link.link.target, "://");
        const char *target = authority ? strchr(authority + strlen("://"), '/') : link.link.target;

        if (target && _path_usable(target) &&
            torpor_link_matches(&link.link, torpor_text(_wanted_type(registrar)))) {
            memcpy(path, target, strlen(target) + 1);
            return true;
        }
    }
    return false;
}

static bool _take_location(torpor_registrar_t *registrar, const torpor_coap_t *response)
{
    size_t len = 0;

    for (unsigned i = 0;; i++) {
        torpor_bytes_t segment = torpor_coap_get(response, TORPOR_COAP_LOCATION_PATH, i);
        if (!segment.data) {
            break;
        }
        if (len + 1 + segment.len >= sizeof(registrar->location) ||
            memchr(segment.data, '/', segment.len) || memchr(segment.data, '\0', segment.len)) {
            return false;
        }
        registrar->location[len++] = '/';
        memcpy(registrar->location + len, segment.data, segment.len);
        len += segment.len;
    }
    registrar->location[len] = '\0';
    return _path_usable(registrar->location);
}

static void _registered(torpor_registrar_t *registrar, const torpor_coap_t *response,
                        torpor_now_t now)
{
    torpor_registrar_entry_t *entry = &registrar->entries[registrar->slot];
    bool success = CLASS_OF(response->code) == CLASS_OF(TORPOR_COAP_CREATED);
    torpor_block_t sent = torpor_block_read(registrar->block1);

    /* The directory may ask for smaller blocks from here on. */
    if (success && sent.more) {
        uint16_t asked = torpor_block_read(torpor_coap_get_uint(response, TORPOR_COAP_BLOCK1)).size;
        registrar->block1 = torpor_block_option(sent.offset + sent.size,
                                                asked < sent.size ? asked : sent.size, false);
        return;
    }
    entry->accepted = success && response->code != TORPOR_COAP_CONTINUE;
    entry->digest = registrar->digest;
    entry->due = now.ms + _lifetime_ms(registrar) / 2;
    if (!entry->accepted) {
        char why[sizeof("the directory answered 0.00 to its registration")];
        snprintf(why, sizeof(why), "the directory answered %u.%02u to its registration",
                 CLASS_OF(response->code) & 0x7U, response->code & 0x1fU);
        torpor_broker_report(registrar->broker, entry->identity, why, true);
    }
    _pass_slot(registrar);
}

/* If the oldest registration is gone, the directory has restarted. */
static void _checked(torpor_registrar_t *registrar, const torpor_coap_t *response, torpor_now_t now)
{
    if (response->code == TORPOR_COAP_CONTENT && response->payload.len == 0) {
        for (uint32_t slot = 0; slot < registrar->broker->slots_end; slot++) {
            registrar->entries[slot].due = 0;
        }
        /* A directory that never lists what it accepts must not be flooded. */
        registrar->sweep_at = registrar->restarted ? registrar->sweep_at : 0;
    }
    registrar->restarted = response->payload.len == 0;
    registrar->wait_until = now.ms + IDLE_MS;
    registrar->step = SWEEP;
}

static bool _take_echo(torpor_registrar_t *registrar, const torpor_coap_t *response)
{
    torpor_bytes_t echo = torpor_coap_get(response, TORPOR_COAP_ECHO, 0);

    if (registrar->echoed || response->code != TORPOR_COAP_UNAUTHORIZED || echo.len == 0 ||
        echo.len > sizeof(registrar->echo)) {
        return false;
    }
    memcpy(registrar->echo, echo.data, echo.len);
    registrar->echo_len = (uint8_t)echo.len;
    return true;
}

static void _advance(torpor_registrar_t *registrar, const torpor_coap_t *response, torpor_now_t now)
{
    if (registrar->step == REGISTER) {
        _registered(registrar, response, now);
    }
    else if (registrar->step == CHECK) {
        _checked(registrar, response, now);
    }
    else if (registrar->step == WITHDRAW && _take_location(registrar, response)) {
        registrar->step = REMOVE;
    }
    else {
        registrar->entries[registrar->slot] = (torpor_registrar_entry_t){ 0 };
        registrar->step = SWEEP;
    }
}

void torpor_registrar_answer(torpor_registrar_t *registrar, const torpor_coap_t *response,
                             torpor_now_t now)
{
    registrar->echo_len = 0;
    registrar->echoed = response && _take_echo(registrar, response);
    if (registrar->echoed) {
        return;
    }
    if (!response) {
        _fail(registrar, "it does not answer", now);
    }
    else if (registrar->step == FIND_LOOKUP) {
        _take_interface(registrar, response, registrar->lookup);
        registrar->step = SWEEP;
    }
    else if (registrar->step == FIND_REGISTRATION) {
        registrar->step = _take_interface(registrar, response, registrar->registration) ?
                              FIND_LOOKUP :
                              FIND_REGISTRATION;
        if (registrar->step == FIND_REGISTRATION) {
            _fail(registrar, "its /.well-known/core lists no rt=core.rd", now);
        }
    }
    else if (registrar->step != CHECK && registrar->step != REMOVE &&
             (response->code >= TORPOR_COAP_TOO_MANY_REQUESTS ||
              response->code == TORPOR_COAP_NOT_FOUND)) {
        _fail(registrar, "it is busy, failing or has moved", now);
    }
    else {
        registrar->trouble = NULL;
        registrar->pause = 0;
        _advance(registrar, response, now);
    }
}
