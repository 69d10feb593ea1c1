/*
 * SPDX-License-Identifier: MIT
 */

/* Changes or erases the store of a device that has no shell. Flash its firmware afterwards; the store stays. */

#include <stdio.h>

#include "shell.h"

#ifdef MODULE_TORPOR_SENSOR
#  include "torpor/sensor/node.h"
#endif

#define LINE_SIZE 320

int main(void)
{
    static char line[LINE_SIZE];

#ifdef MODULE_TORPOR_SENSOR
    static const torpor_field_t field = { "none", NULL };
    static const torpor_topic_t topic = { "none", &field, 1 };

    /* This fails on a board that has no seed yet; `torpor id` then says so, and tries again. */
    torpor_node_open(&(torpor_node_config_t){ .topics = &topic, .topic_count = 1 });
#endif
    puts("provision: ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
