SRC := riot/update.c
SRC += $(if $(filter libcose_crypt_torpor,$(USEMODULE)),riot/signature.c)
SRC += $(if $(filter torpor_update_file,$(USEMODULE)),riot/file.c)
SRC += $(if $(filter suit_storage_flashwrite,$(USEMODULE)),riot/trial.c)

include $(RIOTBASE)/Makefile.base
