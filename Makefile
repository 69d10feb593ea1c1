# The Linux programs, and the project's demo, tests, benchmarks and checks.
# RIOT applications are built in their own folders; see torpor.mk.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all test test-programs test-interop bench figures doc clean

# Folders may add flags and rules for their own files in a build.mk.
FRAGMENTS := $(wildcard dist/linux/*/build.mk tests/*/*/build.mk)

include dist/make/setup.mk
include dist/make/linux.mk
include dist/make/cross.mk
include dist/make/demo.mk
include dist/make/fuzz.mk
include dist/make/install.mk
include dist/make/lint.mk
include $(FRAGMENTS)

all: $(PROGRAMS:%=build/bin/%) build/bin/torpor

test-programs: $(PROGRAMS:%=build/san/bin/%) $(TEST_MAINS:%.c=build/san/%) build/bin/torpor

# RIOT's own `make test` reads a variable of this name too.
unexport TESTS

# Many tests mostly wait for a slow link. One board takes one test at a time.
PYTEST_FLAGS ?= -q $(if $(filter-out native%,$(BOARD)),-m board,-n 4 --dist loadfile)

test: all test-programs build/setup/test
	$(VENV)/bin/pytest $(PYTEST_FLAGS) $(TESTS)

test-interop: build/setup/interop
	$(MAKE) test TESTS='tests/interop tests/system/page' \
	  PYTEST_FLAGS='$(PYTEST_FLAGS) -m "slow or not slow"'

SUITE ?= $(basename $(notdir $(wildcard tests/bench/*.py)))

bench: all $(BENCH_MAINS:%.c=build/%) build/setup/bench
	@set -e; for suite in $(SUITE); do \
	  test -f tests/bench/$$suite.py || { echo "no benchmark suite named $$suite" >&2; exit 2; }; \
	  PYTHONPATH=tests:dist/python $(VENV)/bin/python tests/bench/$$suite.py; \
	done

figures: build/setup/test
	PYTHONPATH=tests $(VENV)/bin/python -m support.figures_page $(SUITE)

doc: build/setup/doc
	@rm -rf build/doc && mkdir -p build/doc/source
	@cp --parents README.md LICENSE doc/*.md doc/*.png doc/spec/*.md build/doc/source
	HEADER_FOLDERS='$(wildcard modules/*/include) dist/linux/include' doxygen doc/Doxyfile
	$(VENV)/bin/sphinx-build --quiet --fail-on-warning --conf-dir doc build/doc/source build/doc/html
	@cp build/doc/html/README.html build/doc/html/index.html
	@echo "the manual and the API reference are at build/doc/html/index.html"

clean:
	rm -rf build
