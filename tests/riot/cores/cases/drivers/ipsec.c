#define main ipsec_driver
#include "core/ipsec/ipsec_driver.c"
