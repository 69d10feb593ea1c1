/* The keys are zeros, in variables that a real firmware would fill. */

#include <stdio.h>
#include <stdlib.h>

#include "net/credman.h"
#include "net/gnrc/netif.h"
#include "net/sock/dtls.h"
#include "net/sock/util.h"

#if IS_USED(MODULE_TORPOR_DTLS_SENSOR)
#  include "torpor/dtls_sensor/sock.h"
#endif

#ifdef EQUAL_PSK
#  include "../../../../modules/torpor_dtls_sensor/riot/aes.c"
#  include "random.h"
#  include "torpor/crypto/rng.h"
#  include "torpor/store/keys.h"
#  include "torpor/store/riot.h"
#endif

#define TAG 1

static uint8_t secret[32];
#if IS_ACTIVE(CONFIG_DTLS_ECC)
static uint8_t x[32], y[32];
static const credman_credential_t ecdsa = {
    .type = CREDMAN_TYPE_ECDSA,
    .tag = TAG,
    .params.ecdsa = { .private_key = secret, .public_key = { x, y } },
};
#endif

#if IS_ACTIVE(CONFIG_DTLS_PSK)
static const credman_credential_t psk = {
    .type = CREDMAN_TYPE_PSK,
    .tag = TAG,
    .params.psk = { .key = { secret, 16 }, .id = { "sensor", 6 } },
};
#endif

#define KEY_FROM_MAIN                                                                              \
    (IS_USED(MODULE_TORPOR_DTLS_SENSOR) && !IS_USED(MODULE_TORPOR_DTLS_SENSOR_STORE))

#if KEY_FROM_MAIN
static bool remember(uint32_t generation)
{
    (void)generation;
    return false;
}
#endif

/* On native, SERVER=[address]:port makes this node the client of another, and PSK=1 picks the suite. */
static void prepare_native(sock_dtls_t *sock)
{
#ifdef CPU_NATIVE
    sock_dtls_session_t session;
    sock_udp_ep_t server;

#  if IS_ACTIVE(CONFIG_DTLS_ECC)
    static dtls_handler_t only_one_suite;

    only_one_suite = *sock->dtls_ctx->h;
    if (getenv("PSK")) {
        only_one_suite.get_ecdsa_key = NULL;
        only_one_suite.verify_ecdsa_key = NULL;
        credman_add(&psk);
    }
    else {
        only_one_suite.get_psk_info = NULL;
        dtls_ecdsa_generate_key(secret, x, y, sizeof(secret));
    }
    dtls_set_handler(sock->dtls_ctx, &only_one_suite);
#  endif
    puts("sensor ready");
    if (getenv("SERVER") && sock_udp_str2ep(&server, getenv("SERVER")) == 0) {
        server.netif = gnrc_netif_iter(NULL)->pid;
        sock_dtls_session_init(sock, &server, &session);
    }
#else
    (void)sock;
#endif
}

int main(void)
{
    const sock_udp_ep_t local = { .family = AF_INET6, .port = 5684 };
    static uint8_t buf[DTLS_MAX_BUF];
    static sock_udp_t udp;
    static sock_dtls_t sock;
    sock_dtls_session_t session;

#ifdef EQUAL_PSK
    uint32_t seed[8];
    if (torpor_rng_read(torpor_rng_system(), seed, sizeof(seed)) < 0 ||
        torpor_store_get(torpor_store_system(), TORPOR_KEYS_APPLICATION, secret, 16) < 0) {
        return 1;
    }
    random_init_by_array(seed, ARRAY_SIZE(seed));
#endif
#if KEY_FROM_MAIN
    torpor_dtls_start(secret, 0, remember);
#endif
#if IS_ACTIVE(CONFIG_DTLS_ECC)
    credman_add(&ecdsa);
#else
    credman_add(&psk);
#endif
    sock_udp_create(&udp, &local, NULL, 0);
    sock_dtls_create(&sock, &udp, TAG, SOCK_DTLS_1_2, SOCK_DTLS_SERVER);
    prepare_native(&sock);
    for (;;) {
        ssize_t len = sock_dtls_recv(&sock, &session, buf, sizeof(buf), SOCK_NO_TIMEOUT);
#ifdef CPU_NATIVE
        if (len == -SOCK_DTLS_HANDSHAKE) {
            puts("connected");
        }
#endif
        if (len > 0) {
            sock_dtls_send(&sock, &session, buf, len, 0);
        }
    }
}
