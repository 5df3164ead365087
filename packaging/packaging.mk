# Installing, and making what is released. docs/install.md and docs/architecture.md describe them.
VERSION := $(shell sed -n 's/.*CUDIAG_VERSION "\(.*\)"/\1/p' core/base/base.h)

.PHONY: install uninstall dist dist-source test-dist dependency-files

# SOURCE:PLACE, with the place under the prefix. A library of the system's has its own notice.
INSTALLED_PROGRAMS := $(COMMAND):bin/cudiag $(SHIM):lib/libcudiag.so
INSTALLED_DATA := include/cudiag.h:include/cudiag.h docs/cudiag.1:share/man/man1/cudiag.1 \
    $(BUILD)/cudiag.pc:lib/pkgconfig/cudiag.pc $(BUILD)/cudiag.lua:share/modulefiles/cudiag/$(VERSION).lua \
    LICENSE:share/doc/cudiag/LICENSE $(if $(CJSON_SOURCE),$(CJSON_DIR)/LICENSE:share/doc/cudiag/LICENSE.cJSON) \
    $(if $(ZLIB_SOURCE),$(ZLIB_DIR)/LICENSE:share/doc/cudiag/LICENSE.zlib) \
    packaging/LICENSE.libiberty:share/doc/cudiag/LICENSE.libiberty

$(BUILD)/cudiag.%: packaging/cudiag.%.in core/base/base.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

install_each = for file in $(2); do \
    install -D -m $(1) "$${file%:*}" "$(DESTDIR)$(PREFIX)/$${file\#\#*:}" || exit; done

install: all $(BUILD)/cudiag.pc $(BUILD)/cudiag.lua
	@$(call install_each,755,$(INSTALLED_PROGRAMS))
	@$(call install_each,644,$(INSTALLED_DATA))
	@[ -n "$(DESTDIR)" ] || packaging/after-install.sh "$(PREFIX)/lib"

uninstall:
	@for file in $(INSTALLED_PROGRAMS) $(INSTALLED_DATA); do rm -f "$(DESTDIR)$(PREFIX)/$${file##*:}" || exit; done
	@rmdir "$(DESTDIR)$(PREFIX)"/share/doc/cudiag "$(DESTDIR)$(PREFIX)"/share/modulefiles/cudiag 2>/dev/null || true
	@[ -n "$(DESTDIR)" ] || packaging/after-install.sh --undo "$(PREFIX)/lib"

# For hatch_build.py, a line for each dependency: its name, its folder and its files.
dependency-files: $(DEPENDENCY_SOURCES)
	@echo dependency cJSON $(CJSON_DIR) $(CJSON_FILES)
	@echo dependency zlib $(ZLIB_DIR) $(ZLIB_FILES)
	@echo dependency libiberty $(LIBIBERTY_DIR) $(LIBIBERTY_FILES)

# Zig's C compiler brings the headers and symbols of old glibcs, for every architecture.
ARCHITECTURES ?= x86_64 aarch64
DIST := $(BUILD)/dist
DIST_TOOLS := $(BUILD)/dist-tools
DIST_PYTHON := $(DIST_TOOLS)/bin/python
HATCHLING := $(DIST_PYTHON) -m hatchling build --directory $(DIST)

$(DIST_TOOLS)/installed: packaging/requirements.txt
	$(call step,FETCH,$<)
	tools/make-venv.sh $(PYTHON) $(@D) $<
	ln -sf "$$($(DIST_PYTHON) -c 'import ziglang; print(*ziglang.__path__)')/zig" $(@D)/bin/zig
	touch $@

dist: dist-source $(addprefix dist-for-,$(ARCHITECTURES))
	cd $(DIST) && sha256sum cudiag-* >SHA256SUMS

# It comes first, and clears away any other release.
dist-source: $(DIST_TOOLS)/installed $(DEPENDENCY_SOURCES)
	rm -rf $(DIST)
	$(HATCHLING) --target sdist

dist-for-%: NAME = cudiag-$(VERSION)-linux-$*
dist-for-%: dist-source
	rm -rf $(BUILD)/portable/$*/$(NAME)
	$(MAKE) install BUILD=$(BUILD)/portable/$* DESTDIR=$(BUILD)/portable/$*/ PREFIX=$(NAME) \
	    CFLAGS="-O2 -g0" CC="$(DIST_TOOLS)/bin/zig cc -target $*-linux-gnu.2.17" AR="$(DIST_TOOLS)/bin/zig ar"
	CUDIAG_BUILT=$(BUILD)/portable/$* CUDIAG_PLATFORM=manylinux2014_$* $(HATCHLING) --target wheel
	tar -czf $(DIST)/$(NAME).tar.gz --sort=name --owner=0 --group=0 --numeric-owner -C $(BUILD)/portable/$* $(NAME)

test-dist: dist simulated wheels $(VENV)/extended
	$(VENV)/bin/pytest -q tests/package/check_dist.py
