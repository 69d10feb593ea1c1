# Link-time optimisation would merge the stack frames of steps that run one after another.
SRC_NOLTO := riot/curve25519.c
ASSMSRC := mcu/multiply.S

include $(RIOTBASE)/Makefile.base
