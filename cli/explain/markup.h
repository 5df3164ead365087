/* Undoes what a terminal, a web page, a chat or a word processor has done to the characters of a line. */
#pragma once

#include "base/base.h"

/* In place, since the text never grows. Returns its new length. */
size_t remove_markup(char *text);
