# Each step prints a short line, with $(call step,WHAT,FILE). V=1 prints the commands instead, and -s prints neither.
ifneq ($(V),1)
.SILENT:
MAKEFLAGS += --no-print-directory
ifeq ($(findstring s,$(filter-out --%,$(firstword -$(MAKEFLAGS)))),)
step = @printf '  %-7s %s\n' '$(1)' '$(2)'
endif
endif
