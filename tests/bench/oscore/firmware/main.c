/* Uses each module that is built in. With PROVISIONING it can also take keys and peers itself. */

#include "net/nanocoap_sock.h"
#include "torpor/store.h"
#include "torpor/store/keys.h"

#if IS_USED(MODULE_TORPOR_EDHOC)
#  include "torpor/edhoc/riot.h"
#elif IS_USED(MODULE_TORPOR_OSCORE)
#  include "torpor/crypto/ecdh.h"
#  include "torpor/oscore/riot.h"
#endif

static uint8_t _value[64];

static ssize_t _serve(coap_pkt_t *request, uint8_t *buf, size_t len, coap_request_ctx_t *context)
{
    (void)context;
#if IS_USED(MODULE_TORPOR_OSCORE)
    _value[0] = *torpor_oscore_who(request, context);
#endif
    return coap_reply_simple(request, COAP_CODE_CONTENT, buf, len, COAP_FORMAT_TEXT, _value, 4);
}

NANOCOAP_RESOURCE(value){ .path = "/value", .methods = COAP_GET, .handler = _serve };

static void _provision(void)
{
#ifdef PROVISIONING
    torpor_oscore_peer_t peer;
    torpor_oscore_master_t master;
    torpor_store_get(torpor_store_system(), TORPOR_KEYS_APPLICATION, &peer, sizeof(peer));
    torpor_store_get(torpor_store_system(), TORPOR_KEYS_APPLICATION, &master, sizeof(master));
    torpor_oscore_add(torpor_oscore_acquire(), &peer, &master);
    torpor_oscore_release();
#endif
#if defined(PROVISIONING) && IS_USED(MODULE_TORPOR_EDHOC)
    torpor_edhoc_peer_t trusted;
    torpor_edhoc_t *edhoc = torpor_edhoc_acquire();
    torpor_store_get(torpor_store_system(), TORPOR_KEYS_APPLICATION, &trusted, sizeof(trusted));
    torpor_edhoc_add_peer(edhoc, &trusted);
    torpor_edhoc_make_key(edhoc, TORPOR_EDHOC_CURVE, master.salt, false);
    torpor_edhoc_credential(edhoc, &trusted.trusted);
    torpor_oscore_release();
#elif IS_USED(MODULE_TORPOR_CRYPTO_P256) && !IS_USED(MODULE_TORPOR_EDHOC)
    torpor_ecdh_public(TORPOR_CURVE_P256, _value, _value);
    torpor_ecdh(TORPOR_CURVE_P256, _value, _value, _value);
#endif
}

int main(void)
{
    static const sock_udp_ep_t server = { .family = AF_INET6, .port = COAP_PORT };
    nanocoap_sock_t sock;

    _provision();
    torpor_store_get(torpor_store_system(), TORPOR_KEYS_APPLICATION, _value, sizeof(_value));
    nanocoap_sock_connect(&sock, NULL, &server);
    nanocoap_sock_get(&sock, "/value", _value, sizeof(_value));
    return torpor_store_put(torpor_store_system(), TORPOR_KEYS_APPLICATION, _value, sizeof(_value));
}
