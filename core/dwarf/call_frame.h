/* Reads from .eh_frame how to get from a function's frame to its caller's, on the processor that this was built for.
 * Section 6.4 of DWARF 5 has the instructions, and the Linux Standard Base has the tables that hold them. */
#pragma once

#include "base/base.h"

enum frame_base {
    CANNOT_UNWIND,
    FROM_STACK_POINTER,
    FROM_FRAME_POINTER,
};

/* The canonical frame address (CFA) is the caller's stack pointer. The rule fits a word, so that it is cheap to cache.
 */
union unwind_rule {
    uint64_t word;
    struct {
        uint32_t cfa_words : 30; /* above the base */
        uint32_t base : 2;
        uint16_t return_address_words; /* below the CFA */
        uint16_t frame_pointer_words;  /* likewise; 0 if the function leaves that register alone */
    };
};

/* `header` is an object's .eh_frame_hdr, in a loaded segment that runs from `start` to `end`; nothing outside that is
 * read. A signal's frame, a frame that needs an expression, and the outermost frame can't be unwound. */
union unwind_rule call_frame_rule(const uint8_t *header, const uint8_t *start, const uint8_t *end, uint64_t address);
