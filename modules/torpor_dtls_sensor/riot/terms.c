/*
 * SPDX-License-Identifier: MIT
 */

/* Holds a session to its rights between tinydtls and sock_dtls, so that no handler can forget to. */

#include "terms.h"

#include <string.h>

#include "net/nanocoap.h"

#if IS_USED(MODULE_TORPOR_FRESH_CLOCK)
#  include "torpor/fresh/clock.h"
#endif

#define REFUSAL_SIZE_MAX (sizeof(coap_udp_hdr_t) + COAP_TOKEN_LENGTH_MAX)

/* All sockets share one set of handlers. */
static const dtls_handler_t *_stock;
static dtls_handler_t _guarded;

/* The path is the one that nanocoap and gcoap look up. A proxy's would be another host's. */
static bool _permits(const torpor_dtls_lease_t *lease, coap_pkt_t *request)
{
    char path[CONFIG_NANOCOAP_URI_MAX];
    ssize_t size = coap_get_uri_path(request, path);

    return size > 0 && (size_t)size == strlen(path) + 1 &&
           !coap_find_option(request, COAP_OPT_PROXY_URI) &&
           !coap_find_option(request, COAP_OPT_PROXY_SCHEME) &&
           torpor_dtls_lease_permits(lease, coap_get_code_raw(request), path);
}

/* Answers a request that goes beyond the session's rights. */
static bool _passes(dtls_context_t *ctx, session_t *session, uint8_t *data, size_t len)
{
    const torpor_dtls_lease_t *lease = torpor_dtls_hook_lease(ctx, session);
    uint8_t refusal[REFUSAL_SIZE_MAX];
    coap_pkt_t message;

    if (!lease || lease->rights_len == 0) {
        return true;
    }
    if (coap_parse_udp(&message, data, len) < 0) {
        return false;
    }
    /* Empty messages acknowledge notifications. */
    if (coap_get_code_raw(&message) == COAP_CODE_EMPTY ? len == sizeof(coap_udp_hdr_t) :
                                                         _permits(lease, &message)) {
        return true;
    }
    if (coap_get_code_class(&message) == COAP_CLASS_REQ) {
        ssize_t size = coap_build_reply(&message, COAP_CODE_FORBIDDEN, refusal, sizeof(refusal), 0);
        if (size > 0) {
            dtls_write(ctx, session, refusal, size);
        }
    }
    return false;
}

static int _read(dtls_context_t *ctx, session_t *session, uint8_t *data, size_t len)
{
    return _passes(ctx, session, data, len) ? _stock->read(ctx, session, data, len) : 0;
}

void torpor_dtls_terms_enforce(dtls_context_t *ctx)
{
    if (!_stock) {
        _stock = ctx->h;
        _guarded = *_stock;
        _guarded.read = _read;
    }
    dtls_set_handler(ctx, &_guarded);
}

uint32_t torpor_dtls_terms_hour(void)
{
#if IS_USED(MODULE_TORPOR_FRESH_CLOCK)
    uint64_t seconds;

    if (torpor_clock_system_now(&seconds) == 0) {
        return seconds / TORPOR_DTLS_HOUR_SEC;
    }
#endif
    return 0;
}
