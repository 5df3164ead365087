/* What rules ask of the facts. */
#include "causes/facts.h"

#include "base/text.h"
#include "cuda/libraries.h"

const struct call_fact *failed_with(const struct facts *facts, int cuda_status)
{
    EACH (call, facts->inside) {
        if (call->cuda_status == cuda_status)
            return call;
    }
    return facts->call.cuda_status == cuda_status ? &facts->call : NULL;
}

const struct call_fact *failed_with_one_of(const struct facts *facts, bool (*in_family)(int cuda_status))
{
    EACH (call, facts->inside) {
        if (in_family(call->cuda_status))
            return call;
    }
    return in_family(facts->call.cuda_status) ? &facts->call : NULL;
}

bool failed_inside_cuda(const struct facts *facts)
{
    EACH (call, facts->inside) {
        if (call->cuda_status != NO_CUDA_STATUS)
            return true;
    }
    return false;
}

bool rejects_handle(const struct facts *facts)
{
    return ends_with(facts->call.status_name, "_NOT_INITIALIZED") && *facts->handle.value;
}

bool handle_is_live(const struct facts *facts)
{
    return *facts->handle.created_by && !*facts->handle.destroyed_by;
}

bool is_compiling(const struct facts *facts)
{
    enum library library = library_with_id(facts->call.library);

    return library == LIBRARY_NVRTC || library == LIBRARY_NVJITLINK;
}

bool is_in_blas(const struct facts *facts)
{
    return text_matches(facts->call.library, "cublas*,cusolver");
}

const struct call_fact *innermost_failure(const struct facts *facts)
{
    return facts->inside.count ? facts->inside.items : &facts->call;
}

const struct gpu_fact *gpu_numbered(const struct facts *facts, int64_t ordinal)
{
    EACH (gpu, facts->gpus) {
        if (ordinal != JSON_UNKNOWN && gpu->ordinal == ordinal)
            return gpu;
    }
    return NULL;
}

const char *variable_in(const struct facts *facts, const char *name)
{
    return json_get(facts->variables, name) ? json_get_text(facts->variables, name) : NULL;
}

bool crashed(const struct facts *facts)
{
    return !*facts->death.signal ||
           text_matches(facts->death.signal, "SIGSEGV,SIGBUS,SIGFPE,SIGILL,SIGABRT,SIGTRAP,SIGSYS");
}

bool driver_is_stub(const struct facts *facts)
{
    const struct file_fact *driver = loaded_library(facts, LIBRARY_DRIVER);

    return facts->driver.status == CUDA_ERROR_STUB_LIBRARY ||
           (driver && text_matches(driver->path, "*/stub/*,*/stubs/*"));
}

bool uses(const struct facts *facts, enum framework framework)
{
    return facts->frameworks[framework];
}

/* Of two majors, the one that was called. */
const struct file_fact *loaded_library(const struct facts *facts, enum library library)
{
    const struct file_fact *first = NULL;

    EACH (file, facts->libraries) {
        if (!is_library(file->name, library))
            continue;
        if (text_equal(file->name, facts->call.callee))
            return file;
        first = first ? first : file;
    }
    return first;
}

bool launches_block(const struct facts *facts)
{
    return text_equal(variable_in(facts, "CUDA_LAUNCH_BLOCKING"), "1");
}
