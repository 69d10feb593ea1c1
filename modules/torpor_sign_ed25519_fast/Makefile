# Link-time optimisation would merge the stack frames of steps that run one after another, and
# could see through the masks that keep secrets out of branches.
SRC_NOLTO := $(wildcard *.c)
NO_AUTO_SRC := 1
ASSMSRC := $(if $(filter cortex-m%,$(CPU_CORE)),$(wildcard *.S))

include $(RIOTBASE)/Makefile.base
