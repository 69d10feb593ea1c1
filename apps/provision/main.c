/*
 * SPDX-License-Identifier: MIT
 */

/* Changes or erases the store of a sensor that has no shell. Flash the sensor afterwards; the store stays. */

#include <stdio.h>

#include "shell.h"
#include "torpor/sensor/node.h"

#define LINE_SIZE 320

int main(void)
{
    static const torpor_field_t field = { "none", NULL };
    static const torpor_topic_t topic = { "none", &field, 1 };
    static char line[LINE_SIZE];

    /* This fails on a board that has no seed yet; `torpor id` then says so, and tries again. */
    torpor_node_open(&(torpor_node_config_t){ .topics = &topic, .topic_count = 1 });
    puts("provision: ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
