/* Stands in for libiberty's header of this name, for the reason that ansidecl.h gives. */
#pragma once

#include "ansidecl.h"

#include <stddef.h>

#define LIBIBERTY_H 1
