/* A case that gives its broker a history begins with mkdtemp, and ends there. */

#include <stdlib.h>

_Noreturn void case_skipped(const char *reason);

char *mkdtemp(char *path)
{
    (void)path;
    case_skipped("it needs SQLite");
}

#define NEVER_REACHED(name) void name(void) __attribute__((alias("unreachable")))

__attribute__((used)) static void unreachable(void)
{
    abort();
}

NEVER_REACHED(rmdir);
NEVER_REACHED(torpor_database_close);
NEVER_REACHED(torpor_database_open);
NEVER_REACHED(torpor_database_storage);
NEVER_REACHED(torpor_linux_path);
