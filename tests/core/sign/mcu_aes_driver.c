/* The same driver with the firmware's AES, which keeps the linker from taking Mbed TLS's. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../../modules/torpor_crypto/mcu/aes.c"
#include "sign_driver.c"
/* NOLINTEND(bugprone-suspicious-include) */
