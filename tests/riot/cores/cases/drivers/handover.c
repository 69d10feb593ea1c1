#define main handover_driver
#include "core/dtls/handover_driver.c"
