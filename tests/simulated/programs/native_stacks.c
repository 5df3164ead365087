/* Launches from known chains of functions, and then reports. Each is exported, so that the log can name it. */
#include <alloca.h>
#include <cudiag.h>
#include <pthread.h>
#include <string.h>
#include <ucontext.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuModuleGetFunction(void **kernel, void *module, const char *name);
int cuLaunchKernel(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                   void **);

/* Adding to this after a call keeps it from being a tail call. */
static volatile int total;
static void *context;

#define FUNCTION __attribute__((noinline))

FUNCTION void stub(const char *name)
{
    void *kernel;

    cuModuleGetFunction(&kernel, NULL, name);
    total += cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

FUNCTION void plain(const char *name)
{
    stub(name);
    total += 1;
}

/* Its frame is the same as plain's, so only one return address tells the two stacks apart. */
FUNCTION void twin(const char *name)
{
    stub(name);
    total += 6;
}

FUNCTION void large_frame(const char *name)
{
    char copy[100000];

    plain(strcpy(copy, name));
    total += 2;
}

/* Even with optimisation, this one's caller can be found only through the frame pointer. */
FUNCTION void variable_frame(const char *name)
{
    large_frame(strcpy(alloca(strlen(name) + 1), name));
    total += 3;
}

FUNCTION void nest(int depth)
{
    if (depth)
        nest(depth - 1);
    else
        stub("deep");
    total += 4;
}

FUNCTION void *worker(void *unused)
{
    cuCtxSetCurrent(context);
    variable_frame("thread");
    return unused;
}

FUNCTION void fibre(void)
{
    plain("fibre");
    total += 5;
}

static void run_fibre(void)
{
    static char stack[1 << 18];
    ucontext_t here;
    ucontext_t there;

    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, fibre, 0);
    swapcontext(&here, &there);
}

int main(void)
{
    pthread_t thread;

    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    plain("first");
    run_fibre();
    plain("plain");
    twin("twin");
    variable_frame("variable");
    nest(50);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    cudiag_report();
    return 0;
}
