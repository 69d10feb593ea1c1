# The ATmega256RFR2 with half of its memories
TORPOR_EEPROM_LEN ?= 0x1000
include $(_TORPOR_BOARDS)/common/atmega256rfr2.mk
