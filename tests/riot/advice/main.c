/*
 * Calls whichever mechanism the Makefile lines chose, so that the linker has to find it. This
 * firmware is built and measured, never run.
 */

#include "kernel_defines.h"
#include "net/sock/udp.h"

#if IS_USED(MODULE_MBEDTLS)

int use_mbedtls(void);

int main(void)
{
    return use_mbedtls();
}

#elif IS_USED(MODULE_TORPOR_SENSOR)

#  include "torpor/sensor/node.h"

int main(void)
{
    static const torpor_field_t field = { "temperature", "Cel" };
    static const torpor_topic_t topic = { "climate", &field, 1 };
    const torpor_node_config_t config = { .topics = &topic, .topic_count = 1 };
    const torpor_value_t value = { .mantissa = 2150, .exponent = -2 };
    return torpor_node_open(&config) || torpor_node_publish(0, &value);
}

#elif IS_USED(MODULE_TORPOR_OSCORE)

#  include "net/nanocoap_sock.h"

int main(void)
{
    return nanocoap_sock_put_url("coap://[2001:db8::1]/climate", "21.5", 4, NULL, 0);
}

#elif IS_USED(MODULE_SOCK_DTLS)

#  include "net/sock/dtls.h"

int main(void)
{
    static const sock_udp_ep_t peer = { .family = AF_INET6, .port = 5684 };
    static sock_udp_t udp;
    static sock_dtls_t dtls;
    static sock_dtls_session_t session;
    static uint8_t reply[64];
    return sock_udp_create(&udp, NULL, NULL, 0) ||
           sock_dtls_create(&dtls, &udp, CREDMAN_TAG_EMPTY, SOCK_DTLS_1_2, SOCK_DTLS_CLIENT) ||
           sock_dtls_session_init(&dtls, &peer, &session) < 0 ||
           sock_dtls_recv(&dtls, &session, reply, sizeof(reply), SOCK_NO_TIMEOUT) < 0;
}

#else

int main(void)
{
    static const sock_udp_ep_t peer = { .family = AF_INET6, .port = 5683 };
    return sock_udp_send(NULL, "21.5", 4, &peer);
}

#endif
