/* ASan has an option that turns its check off, but the program's own __asan_default_options replaces ours, and the
 * environment is the program's. So until the check is over we take a name that it passes over, as it does the vDSO's.
 * It runs from the program's .preinit_array, and the only code of ours that runs earlier is an ifunc's resolver. */
#include "intercept/asan.h"

#include "base/base.h"

#include <link.h>

/* A resolver runs while objects are still being relocated, so it may call neither libc nor a sanitiser. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define DURING_RELOCATION \
    __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined", "coverage")))
#else
#define DURING_RELOCATION
#endif

static struct link_map *renamed;
static char *real_name;

DURING_RELOCATION static bool has_part(const char *name, const char *part)
{
    for (; *name; name++) {
        size_t same = 0;

        while (part[same] && name[same] == part[same])
            same++;
        if (!part[same])
            return true;
    }
    return false;
}

DURING_RELOCATION static bool comes_before_asan(const struct link_map *object)
{
    while ((object = object->l_next)) {
        if (has_part(object->l_name, "libasan.so") || has_part(object->l_name, "libclang_rt.asan"))
            return true;
    }
    return false;
}

static void restore_name(void)
{
    if (renamed)
        renamed->l_name = real_name;
    renamed = NULL;
}

DURING_RELOCATION __attribute__((used)) static void (*rename_and_resolve(void))(void)
{
    static char like_vdso[] = "linux-cudiag";
    struct link_map *own = _r_debug.r_map;

    while (own && own->l_ld != _DYNAMIC)
        own = own->l_next;
    if (own && comes_before_asan(own)) {
        renamed = own;
        real_name = own->l_name;
        own->l_name = like_vdso;
    }
    return restore_name;
}

void asan_restore_name(void) __attribute__((ifunc("rename_and_resolve"), visibility("hidden")));

// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORTED const char *__asan_default_options(void);

/* Where only a library was built with ASan, the check comes in a constructor, when we have our name back. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
