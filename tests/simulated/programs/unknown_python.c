/* Stands in for a libpython whose frames must not be read: its thread state is a bad address. */
#include <stddef.h>

int Py_IsInitialized(void);
void *PyGILState_GetThisThreadState(void);
const char *Py_GetVersion(void);

/* Every member of it is 0, so it claims a size for code objects that no CPython has. */
char PyCode_Type[512];

#ifdef DEBUG_BUILD
char _Py_NegativeRefcount; /* NOLINT(bugprone-reserved-identifier) */
#endif

#ifndef VERSION
#define VERSION "3.10.4"
#endif

int Py_IsInitialized(void)
{
    return 1;
}

void *PyGILState_GetThisThreadState(void)
{
    return (void *)sizeof(void *);
}

const char *Py_GetVersion(void)
{
    return VERSION " (main)";
}
