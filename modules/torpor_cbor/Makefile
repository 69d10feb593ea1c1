# OSCORE uses little of this module, and is optimised together with it.
LTOFLAGS += $(if $(filter torpor_oscore,$(USEMODULE)),$(TORPOR_LTO))

include $(RIOTBASE)/Makefile.base
