.PHONY: lint lint-format lint-python lint-shell format

sources = $(shell find .ci $(wildcard apps boards) dist modules tests -name bin -prune -o \
                       -type f -name '$(1)' -print)

C_FILES = $(call sources,*.[ch])
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.ok,$(CORE_SOURCES) $(LINUX_SOURCES) $(TEST_SOURCES) \
                                                 $(FUZZ_SOURCES) $(wildcard modules/*/mcu/*.c))

lint: lint-format lint-python lint-shell $(TIDY_STAMPS)

lint-format: build/setup/lint
	@$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)

lint-python: build/setup/lint
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --check .
	$(VENV)/bin/mypy --strict dist/python/torpor dist/demo/linux.py dist/demo/native.py

lint-shell: build/setup/lint
	shellcheck .ci/run tests/support/emulator/socat $(call sources,*.sh)

# The object file stands for the headers that the source includes.
build/tidy/%.ok: %.c build/obj/%.o .clang-tidy | build/setup/lint
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=c11 -D_GNU_SOURCE $(INCLUDES) $(DEFINES) > $@.log 2>&1 || \
	  { cat $@.log; exit 1; }
	@touch $@

format: build/setup/lint
	@$(VENV)/bin/clang-format -i $(C_FILES)
	$(VENV)/bin/ruff check --quiet --fix-only .
	$(VENV)/bin/ruff format --quiet .
