#include "log.h"
#include "torpor/sensor/node.h"

static const torpor_field_t field = { "temperature", "Cel" };
static const torpor_topic_t topic = { "climate", &field, 1 };
static const torpor_node_config_t node = { .topics = &topic, .topic_count = 1, .interval = 60 };

int main(void)
{
    int result = torpor_node_open(&node);
    LOG_INFO("start: %s\n", result < 0 ? torpor_node_result_text(result) : "ok");
    while (1) {
        torpor_value_t value = { .mantissa = 2150, .exponent = -2 };
        result = torpor_node_publish(0, &value);
        LOG_INFO("21.50 Cel: %s\n", torpor_node_result_text(result));
        torpor_node_sleep();
    }
}
