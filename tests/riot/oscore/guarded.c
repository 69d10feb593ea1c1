/* An observable resource under gcoap, for one peer only. */

#include <stdio.h>
#include <string.h>

#include "net/gcoap.h"
#include "shell.h"
#include "torpor/oscore/riot.h"

static char _admitted[TORPOR_OSCORE_NAME_MAX + 1];

static ssize_t _finish(coap_pkt_t *message, const char *text)
{
    ssize_t head = coap_opt_finish(message, COAP_OPT_FINISH_PAYLOAD);

    memcpy(message->payload, text, strlen(text));
    return head + strlen(text);
}

static ssize_t _guarded(coap_pkt_t *request, uint8_t *buf, size_t len, coap_request_ctx_t *context)
{
    const char *name = torpor_oscore_who(request, context);

    printf("asked by %s\n", name ? name : "nobody");
    if (!name || strcmp(name, _admitted) != 0) {
        return gcoap_response(request, buf, len, COAP_CODE_UNAUTHORIZED);
    }
    gcoap_resp_init(request, buf, len, COAP_CODE_CONTENT);
    return _finish(request, "shut");
}

static const coap_resource_t _door = { "/door", COAP_GET, _guarded, NULL };

static int _guard(int argc, char **argv)
{
    static gcoap_listener_t listener = { .resources = &_door, .resources_len = 1 };

    snprintf(_admitted, sizeof(_admitted), "%s", argv[argc - 1]);
    gcoap_register_listener(&listener);
    puts("guarding");
    return 0;
}

static int _open(int argc, char **argv)
{
    uint8_t buf[CONFIG_GCOAP_PDU_BUF_SIZE];
    coap_pkt_t message;

    (void)argc, (void)argv;
    if (gcoap_obs_init(&message, buf, sizeof(buf), &_door) != GCOAP_OBS_INIT_OK) {
        puts("notification unwanted");
        return 0;
    }
    size_t sent = gcoap_obs_send(buf, _finish(&message, "open"), &_door);
    printf("notification %s\n", sent ? "sent" : "withheld");
    return 0;
}

SHELL_COMMAND(guard, "Serve /door to the peer of this name; once only", _guard);
SHELL_COMMAND(open, "Notify the observer of /door", _open);
