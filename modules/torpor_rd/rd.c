/*
 * SPDX-License-Identifier: MIT
 */

/* Discovery and routing. */

#include "internal.h"

/*
 * An unverified client gets three times what it sent, and RIOT's cord_lc cannot answer Echo. Paths
 * this long make its requests large enough for one link, and still fit its discovery request.
 */
#define LOOKUP_FOLDER   "resourcedirectory"
#define ENDPOINT_LOOKUP "endpoint-lookup"
#define RESOURCE_LOOKUP "resource-lookup"

static const torpor_attribute_t _registration[] = { { "rt", TEXT("core.rd") },
                                                    { "ct", TEXT("40") } };
static const torpor_attribute_t _endpoints[] = { { "rt", TEXT("core.rd-lookup-ep") } };
static const torpor_attribute_t _resources[] = { { "rt", TEXT("core.rd-lookup-res") } };

static const torpor_link_t _interfaces[] = {
    { "/rd", _registration, TORPOR_COUNT(_registration) },
    { "/" LOOKUP_FOLDER "/" ENDPOINT_LOOKUP, _endpoints, TORPOR_COUNT(_endpoints) },
    { "/" LOOKUP_FOLDER "/" RESOURCE_LOOKUP, _resources, TORPOR_COUNT(_resources) },
};

static bool _path_is(const torpor_bytes_t *path, const char *first, const char *second)
{
    return torpor_bytes_are(path[0], first) && torpor_bytes_are(path[1], second);
}

static refusal_t _route(torpor_rd_t *rd, torpor_exchange_t *exchange, const torpor_bytes_t *path)
{
    const refusal_t bad_method = REFUSED(BAD_METHOD, "method not allowed");
    bool post = exchange->request->code == TORPOR_COAP_POST;
    bool endpoints =
        _path_is(path, "rd-lookup", "ep") || _path_is(path, LOOKUP_FOLDER, ENDPOINT_LOOKUP);

    if (endpoints || _path_is(path, "rd-lookup", "res") ||
        _path_is(path, LOOKUP_FOLDER, RESOURCE_LOOKUP)) {
        return exchange->request->code == TORPOR_COAP_GET ?
                   torpor_rd_look_up(rd, exchange, endpoints) :
                   bad_method;
    }
    if (_path_is(path, ".well-known", "rd")) {
        return post ? torpor_rd_register_simply(rd, exchange) : bad_method;
    }
    if (!torpor_bytes_are(path[0], "rd")) {
        return REFUSED(NOT_FOUND, "not found");
    }
    if (path[1].len == 0) {
        return post ? torpor_rd_register(rd, exchange) : bad_method;
    }
    return post || exchange->request->code == TORPOR_COAP_DELETE ?
               torpor_rd_change(rd, exchange, path[1]) :
               bad_method;
}

static bool _handle(void *context, torpor_exchange_t *exchange)
{
    torpor_bytes_t path[3];

    for (unsigned i = 0; i < TORPOR_COUNT(path); i++) {
        path[i] = torpor_coap_get(exchange->request, TORPOR_COAP_URI_PATH, i);
    }
    if (path[2].data) {
        return false;
    }
    torpor_rd_expire(context, exchange->now);
    refusal_t refusal = _route(context, exchange, path);
    if (refusal.code) {
        torpor_exchange_refuse(exchange, refusal.code, refusal.why);
    }
    if (refusal.code == TORPOR_COAP_TOO_MANY_REQUESTS) {
        torpor_coap_add_uint(exchange->response, TORPOR_COAP_MAX_AGE, 1);
    }
    else if (refusal.code == TORPOR_COAP_UNAVAILABLE) {
        torpor_coap_add_uint(exchange->response, TORPOR_COAP_MAX_AGE, CONTEST_SECONDS);
    }
    return true;
}

torpor_broker_service_t torpor_rd_open(torpor_rd_t *rd, const torpor_rd_config_t *config)
{
    *rd = (torpor_rd_t){ .config = config };
    return (torpor_broker_service_t){ _handle, _interfaces, TORPOR_COUNT(_interfaces), rd };
}
