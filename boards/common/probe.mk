# Prints the chip and the features of BOARD, for ../overlay.mk. RIOT itself reports an unknown board.

RIOTBOARD = $(RIOTBASE)/boards
RIOTCPU = $(RIOTBASE)/cpu
RIOTMAKE = $(RIOTBASE)/makefiles
LAST_MAKEFILEDIR = $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

BOARDDIR := $(firstword $(wildcard $(addsuffix /$(BOARD),$(EXTERNAL_BOARD_DIRS) $(RIOTBOARD))))
BOARDSDIR := $(dir $(BOARDDIR))

ifneq (,$(and $(BOARDDIR),$(filter-out native%,$(BOARD))))
  include $(RIOTMAKE)/utils/strings.mk
  include $(RIOTMAKE)/utils/variables.mk
  include $(RIOTBASE)/Makefile.features
  $(info folder=$(BOARDDIR) cpu=$(CPU) model=$(or $(CPU_MODEL),$(CPU)))
  $(info $(addprefix feature=,$(sort $(FEATURES_PROVIDED))))
endif

all: ;@:
