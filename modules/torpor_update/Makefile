SRC := riot/update.c
SRC += $(if $(filter libcose_crypt_torpor,$(USEMODULE)),riot/signature.c)
SRC += $(if $(filter torpor_update_file,$(USEMODULE)),riot/file.c)

include $(RIOTBASE)/Makefile.base
