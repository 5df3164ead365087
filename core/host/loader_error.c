#include "host/loader_error.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <string.h>

/* glibc has said each of these:
 *   OBJECT: cannot open shared object file: No such file or directory
 *   OBJECT: undefined symbol: SYMBOL[, version VERSION]
 *   OBJECT: symbol SYMBOL[,] version VERSION not defined in file SOURCE with link time reference
 *   SOURCE: version `VERSION' not found (required by OBJECT) */
struct loader_error loader_error_parse(const char *message)
{
    struct loader_error error = {.object = text_between(message, "", ": ")};

    if (strstr(message, ": undefined symbol: ")) {
        error.symbol = text_between(message, ": undefined symbol: ", ",");
        error.version = text_between(message, ", version ", " ");
    } else if (strstr(message, " not defined in file ")) {
        error.symbol = text_between(text_between(message, "symbol ", " version "), "", ",");
        error.version = text_between(message, " version ", " ");
        error.source = text_between(message, " not defined in file ", " ");
    } else if (strstr(message, ": version `") && strstr(message, "(required by ")) {
        error.source = error.object;
        error.version = text_between(message, ": version `", "'");
        error.object = text_between(message, "(required by ", ")");
    }
    /* NVIDIA names a library's symbol version after its file. */
    if (!error.source && error.version && is_cuda_library(error.version))
        error.source = error.version;
    return error;
}
