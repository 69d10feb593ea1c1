#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "net/nanocoap_sock.h"
#include "shell.h"
#include "torpor/edhoc/riot.h"
#include "torpor/sensor/node.h"

#define LONG_SIZE 300

static const coap_resource_t *_observed;

static ssize_t _who(coap_pkt_t *request, uint8_t *buf, size_t len, coap_request_ctx_t *context)
{
    const char *name = torpor_oscore_who(request, context);

    if (!name) {
        return coap_reply_simple(request, COAP_CODE_UNAUTHORIZED, buf, len, 0, NULL, 0);
    }
    return coap_reply_simple(request, COAP_CODE_CONTENT, buf, len, 0, name, strlen(name));
}

static ssize_t _value(coap_pkt_t *request, uint8_t *buf, size_t len, coap_request_ctx_t *context)
{
    coap_builder_t reply;

    if (coap_builder_init_reply(&reply, buf, len, request, COAP_CODE_CONTENT) < 0) {
        return -EOVERFLOW;
    }
    if (coap_find_option(request, COAP_OPT_OBSERVE) &&
        nanocoap_register_observer(context, request) == 0) {
        _observed = context->resource;
        coap_opt_put_observe(&reply, 0);
    }
    coap_builder_add_payload(&reply, "21.5", 4);
    return coap_builder_msg_size(&reply);
}

static ssize_t _long(coap_pkt_t *request, uint8_t *buf, size_t len, coap_request_ctx_t *context)
{
    coap_block_slicer_t slicer;
    coap_builder_t reply;

    (void)context;
    if (coap_block2_init(request, &slicer) < 0 ||
        coap_builder_init_reply(&reply, buf, len, request, COAP_CODE_CONTENT) < 0) {
        return -EBADMSG;
    }
    coap_opt_put_block2(&reply, &slicer);
    coap_builder_add_payload_marker(&reply);
    for (unsigned i = 0; i < LONG_SIZE; i++) {
        coap_blockwise_put_char(&reply, &slicer, '0' + i % 10);
    }
    coap_block2_finish(&slicer);
    return coap_builder_msg_size(&reply);
}

NANOCOAP_RESOURCE(who){ .path = "/who", .methods = COAP_GET, .handler = _who };
NANOCOAP_RESOURCE(value){ .path = "/value", .methods = COAP_GET, .handler = _value };
NANOCOAP_RESOURCE(long_text){ .path = "/long", .methods = COAP_GET, .handler = _long };

static int _get(int argc, char **argv)
{
    char body[LONG_SIZE + 1] = "";
    nanocoap_sock_t sock;
    int result = argc == 2 ? nanocoap_sock_url_connect(argv[1], &sock) : -1;

    if (result == 0) {
        const char *path = sock_urlpath(argv[1]);
        result = strcmp(path, "/long") ?
                     nanocoap_sock_get(&sock, path, body, LONG_SIZE) :
                     nanocoap_get_blockwise_to_buf(&sock, path, COAP_BLOCKSIZE_32, body, LONG_SIZE);
        nanocoap_sock_close(&sock);
    }
    printf("got %s\n", result < 0 ? "nothing" : body);
    return result < 0;
}

static int _show(void *unused, coap_pkt_t *message)
{
    (void)unused;
    printf("observed %.*s\n", (int)message->payload_len, message->payload);
    return 0;
}

static int _observe(int argc, char **argv)
{
    static coap_observe_client_t client;
    int result = argc == 2 ? nanocoap_sock_observe_url(argv[1], &client, _show, NULL) : -1;

    puts("answered");
    return result < 0;
}

static int _notify(int argc, char **argv)
{
    static uint8_t count;
    uint8_t options[] = { COAP_OPT_OBSERVE << 4 | 1, ++count, COAP_PAYLOAD_MARKER };
    iolist_t word = { NULL, argv[argc - 1], strlen(argv[argc - 1]) };

    nanocoap_notify_observers(_observed, &(iolist_t){ &word, options, sizeof(options) });
    return 0;
}

static int _vouch(int argc, char **argv)
{
    (void)argc, (void)argv;
    if (torpor_edhoc_enrol(&torpor_node_sensor()->key) < 0) {
        return 1;
    }
    printf("identity");
    torpor_oscore_print_hex(torpor_node_sensor()->identity, TORPOR_IDENTITY_SIZE);
    printf("\n");
    return 0;
}

SHELL_COMMAND(get, "Read a URL", _get);
SHELL_COMMAND(observe, "Observe a URL", _observe);
SHELL_COMMAND(notify, "Send the observers a word", _notify);
SHELL_COMMAND(vouch, "Vouch for the credential", _vouch);

int main(void)
{
    static const torpor_field_t field = { "none", NULL };
    static const torpor_topic_t topic = { "none", &field, 1 };
    char line[SHELL_DEFAULT_BUFSIZE];

    torpor_node_open(&(torpor_node_config_t){ .topics = &topic, .topic_count = 1 });
    puts("ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
