# Installs what a target lacks. A folder names its Debian packages in packages.txt and its Python
# packages in requirements.txt.

VENV ?= build/venv

needs = $(shell find $(1) -name packages.txt -o -name requirements.txt | sort)

build/setup/build: $(filter-out $(if $(filter no,$(POSTGRESQL)),dist/linux/postgres/%),\
                                $(call needs,dist/linux))
build/setup/python: $(call needs,dist/python) | build/setup/build
build/setup/test: $(call needs,tests/support tests/core tests/system) | build/setup/python
build/setup/bench: $(call needs,tests/bench) | build/setup/test
build/setup/lint: $(call needs,dist/make) | build/setup/test
# Debian's npm conflicts with a Node.js from elsewhere, which brings its own.
build/setup/interop: $(if $(shell command -v npm),,tests/interop/npm.txt)
build/setup/interop: $(call needs,tests/interop) | build/setup/test
build/setup/doc: $(call needs,doc) | build/setup/build
build/setup/riot: $(call needs,tests/riot) | build/setup/test

ifneq (,$(RIOTBASE))
  test bench: build/setup/riot
endif

build/setup/%:
	@mkdir -p $(@D)
	@flock build/setup dist/setup.sh $(VENV) $^
	@touch $@

build/bin/torpor: | build/setup/python
	@mkdir -p $(@D)
	printf '#!/bin/sh\nPYTHONPATH="%s" exec "%s" -m torpor "$$@"\n' \
	  '$(CURDIR)/dist/python' '$(abspath $(VENV))/bin/python' > $@
	@chmod +x $@
