#include "core/pubsub/private_site.h"
#include "support/check.h"

node_t *private_node_new(uint64_t seed, bool history, torpor_curve_t curve, uint16_t backlog)
{
    static uint8_t shelf[1024];
    site_t *site = site_new(seed, history);

    site->config.shelf = shelf;
    site->config.shelf_size = sizeof(shelf);
    site_reboot_broker(site);

    node_t *node = node_new(site, curve, backlog);
    node->config.private_topics = TORPOR_TOPIC_BIT(0);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(owner_provision(&node->sensor, 0), 0);
    return node;
}

void private_node_free(node_t *node)
{
    site_free(node->site);
    node_free(node);
}

uint8_t private_order(const node_t *node, uint8_t counter, const char *name, int64_t argument)
{
    uint8_t plain[32] = { 0 };
    torpor_cbor_writer_t writer = torpor_cbor_writer(plain, sizeof(plain));
    uint8_t encrypted[OWNER_ARGUMENT_MAX];
    uint8_t buf[TORPOR_COMMAND_MAX];
    torpor_coap_t request;

    torpor_cbor_put_int(&writer, argument);
    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    request.payload.data = buf;
    request.payload.len =
        site_sign_order(&node->site->controller, node, counter, name,
                        owner_seal(&node->sensor, counter, name,
                                   (torpor_bytes_t){ plain, sizeof(plain) }, encrypted),
                        buf);
    return site_ask(node->site, &request, "ps/cmd", node, "").code;
}

static void keep_value(void *context, const torpor_record_t *record)
{
    *(int64_t *)context = record->value.mantissa;
}

int64_t private_served(const node_t *node)
{
    torpor_topic_key_t key = owner_topic_key(&node->sensor, "temp");
    torpor_private_t reading;
    torpor_coap_t request;
    torpor_cose_t cose;
    int64_t value = -1;

    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    torpor_coap_t response = site_ask(node->site, &request, "ps/data", node, "temp");
    CHECK_EQ(torpor_cose_parse(&cose, response.payload), 0);
    CHECK_EQ(torpor_private_parse(&reading, &cose), 0);
    CHECK_EQ(torpor_private_visit(&reading, key.secret, keep_value, &value), 0);
    return value;
}
