/* Usage: embed_python LIBRARY
 * Loads Python after CUDA, and asks for a report at each stage of its life. The build may link it to Python instead. */
#include <cudiag.h>
#include <dlfcn.h>
#include <stdio.h>

int cudaFree(void *pointer);

#ifdef NAMES_CODE_TYPE
extern char PyCode_Type[];
#endif

static void report(const char *stage)
{
    cudiag_mark(stage);
    cudiag_report();
}

__attribute__((visibility("default"))) void report_running(void);
void report_running(void)
{
    report("running");
}

int main(int count, char **words)
{
    cudaFree(NULL);
    report("start");
#ifdef NAMES_CODE_TYPE
    printf("%p\n", (void *)PyCode_Type);
#endif

    void *python = count == 2 ? dlopen(words[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python)
        return 1;

    void (*initialise)(void) = dlsym(python, "Py_Initialize");
    void (*finalise)(void) = dlsym(python, "Py_Finalize");
    int (*run)(const char *source) = dlsym(python, "PyRun_SimpleString");

    report("loaded");
    initialise();
    report("idle");
    run("import ctypes\n"
        "def embedded():\n"
        "    ctypes.CDLL(None).report_running()\n"
        "embedded()\n");
    finalise();
    report("finalised");
    dlclose(python);
    report("closed");
    return 0;
}
