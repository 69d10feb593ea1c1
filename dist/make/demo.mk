.PHONY: demo

ifeq (,$(BOARD))
demo: build/bin/torpor-broker build/bin/torpor-sensor build/bin/torpor
	@$(VENV)/bin/python dist/demo/linux.py build/bin
else ifeq (host,$(BROKER))
demo: build/bin/torpor-broker build/bin/torpor
	@$(MAKE) -s -C apps/sleepy_sensor all NETWORK=host BROKER=::1 BINDIRBASE=$(CURDIR)/build/riot/host
	@$(VENV)/bin/python dist/demo/native.py build/bin build/riot/host/$(BOARD)/torpor_sleepy_sensor.elf
else
demo: all build/setup/riot
	@test -n '$(RIOTBASE)' || { echo "set RIOTBASE to your checkout of RIOT 2026.07" >&2; exit 2; }
	@BOARD='$(BOARD)' PYTHONPATH=tests:dist/python $(VENV)/bin/python dist/demo/riot.py
endif
