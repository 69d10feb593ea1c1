/* Takes one line, a case's name or a driver's with its argument. Reboots after it, for a clean start. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "periph/pm.h"
#include "support/check.h"

#define CASES_MAX 256
#define LINE_SIZE 128

__attribute__((weak)) int ipsec_driver(int argc, char **argv);
__attribute__((weak)) int handover_driver(void);

static struct {
    const char *name;
    void (*run)(void);
} _cases[CASES_MAX];
static unsigned _count;

void check_add(const char *name, void (*run)(void))
{
    if (_count < CASES_MAX) {
        _cases[_count].name = name;
        _cases[_count++].run = run;
    }
}

static _Noreturn void _end(const char *verdict, const char *reason)
{
    printf("\nverdict: %s%s\n", verdict, reason);
    fflush(stdout);
    /* Until the other end has read that, so that the reboot cuts nothing off. */
    getchar();
    pm_reboot();
    while (1) {
    }
}

_Noreturn void case_skipped(const char *reason)
{
    _end("skipped, ", reason);
}

/* Only a refused allocation sets errno. */
_Noreturn void case_failed(int status)
{
    (void)status;
    _end(errno == ENOMEM ? "out of memory" : "failed", "");
}

int main(void)
{
    static char line[LINE_SIZE];
    unsigned matched = 0;

    while (!*line) {
        puts("ready");
        fflush(stdout);
        fgets(line, sizeof(line), stdin);
        line[strcspn(line, "\r\n")] = '\0';
    }
    errno = 0;
    char *words[] = { strtok(line, " "), strtok(NULL, " ") };
    if (ipsec_driver && strcmp(line, "ipsec_driver") == 0) {
        ipsec_driver(2, words);
    }
    if (handover_driver && strcmp(line, "handover_driver") == 0) {
        handover_driver();
    }
    for (unsigned i = 0; i < _count; i++) {
        if (strcmp(line, _cases[i].name) == 0) {
            _cases[i].run();
            matched++;
        }
    }
    _end(matched ? "passed" : "absent", "");
}
