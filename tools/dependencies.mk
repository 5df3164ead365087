# The source of other projects that is compiled in. Each comes from NAME_DIR, or from its folder in the source package,
# or is fetched at its pin. SYSTEM_NAME=1 links the system's library instead. tools/fetch-source.sh explains a pin.

# A make that this one starts with another BUILD, for a sanitiser or an architecture, uses the same downloads.
export CUDIAG_DOWNLOADS ?= $(BUILD)

CJSON_VERSION := 1.7.19
CJSON_SHA256 := fef725907035b41439fa850619fa78d256ea39656b8cad15b4ecb9b6071576e4
CJSON_FILES := LICENSE cJSON.c cJSON.h
CJSON_ARCHIVES := $(foreach component,main universe,pool/$(component)/c/cjson/cjson_$(CJSON_VERSION).orig.tar.gz) \
    https://github.com/DaveGamble/cJSON/archive/refs/tags/v$(CJSON_VERSION).tar.gz

# Only the part that decompresses.
ZLIB_VERSION := 1.3.1
ZLIB_SHA256 := 7b18bc9771b80f6341326edd0c16d2a6076b826d34e63b4bad1a1219c1b30de0
ZLIB_FILES := LICENSE adler32.c crc32.c crc32.h inffast.c inffast.h inffixed.h inflate.c inflate.h inftrees.c \
    inftrees.h zconf.h zlib.h zutil.c zutil.h gzguts.h
ZLIB_ARCHIVES := pool/main/z/zlib/zlib_1.3.dfsg+really$(ZLIB_VERSION).orig.tar.gz \
    https://github.com/madler/zlib/archive/refs/tags/v$(ZLIB_VERSION).tar.gz

# Only the demangler. Debian cuts this archive from GCC's tree.
LIBIBERTY_VERSION := 20250315
LIBIBERTY_SHA256 := 9e4e13631ebc315d6d6b537fe26a81deccf698a3fc6c854071adcf640b552113
LIBIBERTY_FILES := include/COPYING include/demangle.h libiberty/COPYING.LIB libiberty/cp-demangle.c \
    libiberty/cp-demangle.h
LIBIBERTY_ARCHIVE := pool/main/libi/libiberty/libiberty_$(LIBIBERTY_VERSION).orig.tar.xz
LIBIBERTY_ARCHIVES := $(LIBIBERTY_ARCHIVE) https://deb.debian.org/debian/$(LIBIBERTY_ARCHIVE)

# $(call fetch,NAME,name,folder). The script downloads nothing if the folder has the pinned files already.
fetch = tools/fetch-source.sh $(CUDIAG_DOWNLOADS)/$(3) $(2) $($(1)_VERSION) $($(1)_SHA256) \
    '$($(1)_FILES)' $($(1)_ARCHIVES) && touch $@

# cJSON is for the library and the command.
CJSON_DIR ?= $(or $(wildcard cjson),$(CUDIAG_DOWNLOADS)/cjson)
ifdef SYSTEM_CJSON
CJSON_FLAGS := -DCUDIAG_SYSTEM_CJSON $(shell pkg-config --cflags libcjson)
CJSON_LIBS := $(shell pkg-config --libs libcjson)
else
CJSON_FLAGS := -isystem $(CJSON_DIR)
CJSON_SOURCE := $(CJSON_DIR)/cJSON.c
CJSON_OBJECT := $(BUILD)/objects/cJSON.o
endif

$(CUDIAG_DOWNLOADS)/cjson/cJSON.c: tools/dependencies.mk
	$(call step,FETCH,cJSON $(CJSON_VERSION))
	$(call fetch,CJSON,cJSON,cjson)

# Most of the time of reading a trace is spent here, and -O3 saves a twentieth of it.
$(BUILD)/objects/cJSON.o: $(CJSON_SOURCE) core/model/cjson_prelude.h
	@mkdir -p $(@D)
	$(call step,COMPILE,$<)
	$(CC) -DENABLE_LOCALES -Icore -include model/cjson_prelude.h $(CPPFLAGS) $(CFLAGS:-O2=-O3) $(CODE_FLAGS) -c -o $@ $<

# zlib is for the command alone.
ZLIB_DIR ?= $(or $(wildcard zlib),$(CUDIAG_DOWNLOADS)/zlib)
ifdef SYSTEM_ZLIB
ZLIB_FLAGS := $(shell pkg-config --cflags zlib)
ZLIB_LIBS := $(shell pkg-config --libs zlib)
else
ZLIB_FLAGS := -isystem $(ZLIB_DIR)
ZLIB_SOURCE := $(ZLIB_DIR)/zlib.h
ZLIB_OBJECTS := $(patsubst %.c,$(BUILD)/objects/zlib/%.o,$(filter %.c,$(ZLIB_FILES)))
endif

$(CUDIAG_DOWNLOADS)/zlib/zlib.h: tools/dependencies.mk
	$(call step,FETCH,zlib $(ZLIB_VERSION))
	$(call fetch,ZLIB,zlib,zlib)

$(ZLIB_OBJECTS): $(BUILD)/objects/zlib/%.o: $(ZLIB_SOURCE)
	@mkdir -p $(@D)
	$(call step,COMPILE,$(ZLIB_DIR)/$*.c)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(CODE_FLAGS) -c -o $@ $(ZLIB_DIR)/$*.c

# libiberty is for the library and the command. The system's can't be used: core/base/demangle.c needs the hooks.
LIBIBERTY_DIR ?= $(or $(wildcard libiberty),$(CUDIAG_DOWNLOADS)/libiberty)
LIBIBERTY_FLAGS := -isystem tools/libiberty -isystem $(LIBIBERTY_DIR)/include
LIBIBERTY_SOURCE := $(LIBIBERTY_DIR)/libiberty/cp-demangle.c
LIBIBERTY_OBJECT := $(BUILD)/objects/cp-demangle.o

$(CUDIAG_DOWNLOADS)/libiberty/libiberty/cp-demangle.c: tools/dependencies.mk
	$(call step,FETCH,libiberty $(LIBIBERTY_VERSION))
	$(call fetch,LIBIBERTY,libiberty,libiberty)

# It is abandoned in mid-call at a limit, which a sanitiser's own record of the stack would not survive.
$(LIBIBERTY_OBJECT): $(LIBIBERTY_SOURCE)
	@mkdir -p $(@D)
	$(call step,COMPILE,$<)
	$(CC) -DHAVE_STDLIB_H -DHAVE_STRING_H -DHAVE_LIMITS_H $(LIBIBERTY_FLAGS) $(CPPFLAGS) $(CFLAGS) $(CODE_FLAGS) \
	    -finstrument-functions -fno-sanitize=all -fno-lto -c -o $@ $<

DEPENDENCY_SOURCES := $(CJSON_SOURCE) $(ZLIB_SOURCE) $(LIBIBERTY_SOURCE)
