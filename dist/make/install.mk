.PHONY: install uninstall wheel deb test-install

PREFIX ?= /usr/local

# The wheel carries the page's chart library, which the Debian package depends on instead.
DYGRAPHS ?= /usr/share/javascript/dygraphs/dygraph.min.js
DYGRAPHS_LICENCE ?= /usr/share/doc/libjs-dygraphs/copyright

# setuptools writes into the folder that it builds, so it gets a copy.
wheel: build/setup/python
	@rm -rf build/wheel && mkdir -p build/wheel && cp -r dist/python build/wheel/source
	@cp $(DYGRAPHS) build/wheel/source/torpor/web/static/dygraph.min.js
	@cp $(DYGRAPHS_LICENCE) build/wheel/source/torpor/web/static/dygraph.copyright
	$(VENV)/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/wheel \
	  build/wheel/source

# The torpor command gets an environment of its own, apart from the system's Python packages.
install: $(PROGRAMS:%=build/bin/%) wheel
	install -D -t '$(PREFIX)/bin' $(PROGRAMS:%=build/bin/%)
	install -D -m 644 -t '$(PREFIX)/share/torpor' dist/wireshark/*.lua
	install -D -m 644 -t '$(PREFIX)/share/torpor/prometheus' dist/prometheus/*.yml
	python3 -m venv --clear '$(PREFIX)/lib/torpor'
	'$(PREFIX)/lib/torpor/bin/pip' install --quiet --disable-pip-version-check \
	  "$$(echo build/wheel/*.whl)[postgresql]"
	ln -sf ../lib/torpor/bin/torpor '$(PREFIX)/bin/torpor'

uninstall:
	rm -rf '$(PREFIX)/lib/torpor' '$(PREFIX)/share/torpor'
	rm -f $(foreach name,torpor $(PROGRAMS),'$(PREFIX)/bin/$(name)')

build/setup/deb: $(call needs,dist/debian) | build/setup/python

DEB_TREE := build/deb/torpor

deb: $(PROGRAMS:%=build/bin/%) build/setup/deb
	@rm -rf build/deb && mkdir -p $(DEB_TREE)/bin
	@cp -r dist/debian dist/prometheus dist/python dist/systemd dist/wireshark doc $(DEB_TREE)
	@cp $(PROGRAMS:%=build/bin/%) $(DEB_TREE)/bin
	@{ cat LICENSE; echo; echo 'Each library in /usr/lib/torpor has its licence in its .dist-info.'; \
	  } > $(DEB_TREE)/debian/copyright
	$(VENV)/bin/pip --python /usr/bin/python3 install --quiet --disable-pip-version-check \
	  --root-user-action ignore --no-compile --target $(DEB_TREE)/libraries \
	  './$(DEB_TREE)/python[postgresql]'
	@rm -r $(DEB_TREE)/libraries/bin
	cd $(DEB_TREE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-check-builddeps \
	  > ../log
	@ls build/deb/*.deb

test-install:
	$(MAKE) test TESTS=tests/system/install PYTEST_FLAGS='$(PYTEST_FLAGS) -m "slow or not slow"'
