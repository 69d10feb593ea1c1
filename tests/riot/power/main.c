#include <stdio.h>
#include <stdlib.h>

#include "periph/adc.h"
#include "shell.h"
#include "torpor/fresh.h"
#include "torpor/power.h"
#include "torpor/store/keys.h"
#include "ztimer.h"

#define KEY 0x8000

static int32_t _sample = 1489;
static torpor_counter_t _counter;

int adc_init(adc_t line)
{
    return line == ADC_LINE(3) ? 0 : -1;
}

int32_t adc_sample(adc_t line, adc_res_t resolution)
{
    (void)line;
    return resolution == ADC_RES_12BIT ? _sample : -1;
}

static int _set_sample(int argc, char **argv)
{
    _sample = atoi(argv[argc - 1]);
    printf("supply %d\n", torpor_power_supply());
    return 0;
}

/* Opening the counter each time makes every number cost a write. */
static int _take(int argc, char **argv)
{
    uint64_t number = 0;
    int result = 0;

    for (int left = atoi(argv[argc - 1]); left > 0 && result == 0; left--) {
        result = torpor_counter_open(&_counter, torpor_store_system(), KEY);
        result = result < 0 ? result : torpor_counter_next(&_counter, &number);
    }
    printf("took %lu, error %d\n", (unsigned long)number, -result);
    return 0;
}

static int _live(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    for (unsigned i = 0; i < 8; i++) {
        torpor_power_alive();
        ztimer_sleep(ZTIMER_MSEC, 500);
    }
    torpor_power_sleep(4000);
    puts("lived");
    return 0;
}

SHELL_COMMAND(sample, "Set what the ADC gives", _set_sample);
SHELL_COMMAND(take, "Take numbers", _take);
SHELL_COMMAND(live, "Work and sleep for longer than the patience, then fall silent", _live);

int main(void)
{
    char line[SHELL_DEFAULT_BUFSIZE];

    puts("ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
