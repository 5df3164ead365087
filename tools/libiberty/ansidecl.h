/* Stands in for libiberty's header of this name, which is under the GPL with no exception for linking. The demangler
 * needs only these of it. The guard keeps the original out where a whole source tree is used. */
#pragma once

#define _ANSIDECL_H 1
#define ATTRIBUTE_UNUSED __attribute__((unused))
