/* A sensor in one thread, with the shell in another. With TORPOR_QUEUE set it runs on an event queue. */

#include <stdio.h>
#include <stdlib.h>

#include "shell.h"
#include "thread.h"
#include "torpor/sensor/node.h"
#include "ztimer.h"

static const torpor_field_t _field = { "n", NULL };
static const torpor_topic_t _topic = { "event", &_field, 1 };
static const torpor_policy_t _policy = { .urgent = true, .irregular = true };

static char _stack[THREAD_STACKSIZE_MAIN];
static torpor_value_t _value;

static void _posted(void *context, unsigned topic, int result)
{
    (void)context;
    printf("posted %u: %s\n", topic, torpor_node_result_text(result));
}

static int _post(void)
{
    _value.mantissa++;
    return torpor_node_post(0, &_value);
}

static torpor_command_result_t _nest(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    (void)argument;
    torpor_cbor_put_int(torpor_node_answer(torpor_node_publish(0, &_value)), _post());
    return TORPOR_COMMAND_DONE;
}

static void _sample(void *context)
{
    (void)context;
    puts("sample");
}

static void *_sensor_thread(void *unused)
{
    (void)unused;
    if (getenv("TORPOR_QUEUE")) {
        static event_queue_t queue;
        event_queue_init(&queue);
        torpor_node_start(&queue, _sample);
        event_loop(&queue);
    }
    while (1) {
        _sample(NULL);
        torpor_node_sleep();
    }
    return NULL;
}

static void _wake_from_interrupt(void *unused)
{
    (void)unused;
    torpor_node_wake();
}

static int _do(int argc, char **argv)
{
    static ztimer_t timer = { .callback = _wake_from_interrupt };
    int number = argc > 2 ? atoi(argv[2]) : 0;
    int result = 0;

    switch (argc > 1 ? argv[1][0] : 0) {
    case 'w':
        ztimer_set(ZTIMER_MSEC, &timer, 10);
        break;
    case 'p':
        result = torpor_node_publish(0, &_value);
        break;
    case 'u':
        result = torpor_node_publish_urgent(0, &_value);
        break;
    case 'a':
        result = torpor_node_poll();
        break;
    case 'm':
        while (result < number && _post() == 0) {
            result++;
        }
        break;
    default:
        ztimer_sleep(ZTIMER_MSEC, (CONFIG_TORPOR_POWER_PATIENCE + 3) * 1000);
    }
    printf("result %d\n", result);
    return 0;
}

SHELL_COMMAND(try, "wake, publish, urgent, ask, mail COUNT, or outlast the watchdog", _do);

int main(void)
{
    static const torpor_command_t nest = { "nest", _nest };
    const char *interval = getenv("TORPOR_INTERVAL");
    char line[SHELL_DEFAULT_BUFSIZE];

    torpor_node_open(
        &(torpor_node_config_t){ .topics = &_topic,
                                 .topic_count = 1,
                                 .policies = getenv("TORPOR_ROUTINE") ? NULL : &_policy,
                                 .interval = interval ? atoi(interval) : 0,
                                 .commands = &nest,
                                 .command_count = 1,
                                 .posted = _posted });
    thread_create(_stack, sizeof(_stack), THREAD_PRIORITY_MAIN + 1, 0, _sensor_thread, NULL,
                  "sensor");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
