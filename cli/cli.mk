# The cudiag command. It takes from the shim's parts only the objects that it uses.
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/objects/%.o,$(wildcard cli/*.c cli/*/*.c)) $(ZLIB_OBJECTS)

$(COMMAND): $(COMMAND_OBJECTS) $(PARTS)
	$(call step,LINK,$@)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(ZLIB_LIBS)

.PHONY: bench-report
bench-report: $(COMMAND)
	$(PYTHON) bench/report.py $(COMMAND)

-include $(COMMAND_OBJECTS:.o=.d)
