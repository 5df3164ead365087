#include "frameworks/frames.h"

#include "base/demangle.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "frameworks/kernels.h"

#include <inttypes.h>
#include <string.h>

#define INSTALLED "*/site-packages/*,*/dist-packages/*"
#define PLUMBING_PACKAGES                                                                                        \
    "torch/*,triton/*,cupy/*,cupyx/*,cupy_backends/*,numba/*,numba_cuda/*,cuda/*,nvidia/*,jax/*,jaxlib/*,"       \
    "jax_plugins/*,tensorflow/*,lightning/*,pytorch_lightning/*,lightning_fabric/*,accelerate/*,pytest/*,"       \
    "_pytest/*,pluggy/*,IPython/*,ipykernel/*,ipykernel_launcher.py,tornado/*,traitlets/*,click/*,decorator.py," \
    "wrapt/*,debugpy/*"
/* Where a framework is run from its checkout. A user's folder may be called torch too, so these are narrow. */
#define PLUMBING_CHECKOUTS                                                                              \
    "*/torch/nn/modules/*,*/torch/nn/functional.py,*/torch/autograd/*,*/torch/_*/*,*/torch/_tensor.py," \
    "*/torch/_ops.py,*/torch/utils/_*,*/torch/cuda/graphs.py,*/triton/runtime/*,*/triton/backends/*,"   \
    "*/triton/compiler/*,*/triton/language/*,*/jax/_src/*,*/cupy/_*/*,*/numba/cuda/*"
#define PYTHON_ITSELF "*/lib/python3*/*,*/lib64/python3*/*,<frozen *,<decorator-gen-*"
#define TOOLKIT_SOURCES                                                                                     \
    "*.cudafe1.*,/usr/include/*,*/include/c++/*,*/targets/*/include/*,*/cuda/include/*,*/cuda-*/include/*," \
    "*/bin/../include/*,*/include/crt/*,*/cuda_runtime.h,*/include/cccl/*,*/include/thrust/*,*/include/cub/*"
#define GENERATED_SOURCES "*/torchinductor_*/*,<eval_with_key>*,*/__autograph_*"
#define SYSTEM_OBJECTS                                                                                             \
    "libc.so*,libc-2*,ld-*,libpthread*,libstdc++*,libgcc_s*,libgomp*,libffi*,libpython*,python,python3,python3.*," \
    "_ctypes.*,libcudiag*,__triton_launcher*"

const char *within_packages(const char *path)
{
    return text_matches(path, INSTALLED) ? strstr(path, "-packages/") + strlen("-packages/") : NULL;
}

static bool is_console_script(const char *file)
{
    return text_matches(directory_name(file), "*/bin") && !strchr(base_name(file), '.');
}

/* Wherever Inductor's cache is, its files are named by a hash in base 32. */
static bool is_named_by_hash(const char *file)
{
    enum {
        HASH_LENGTH = 52
    };
    const char *name = base_name(file);

    return strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH && text_equal(name + HASH_LENGTH, ".py");
}

enum code_owner owner_of_source(const char *file)
{
    const char *installed = within_packages(file);

    if (installed)
        return text_matches(installed, PLUMBING_PACKAGES) ? CODE_PLUMBING : CODE_OF_PACKAGE;
    if (text_matches(file, GENERATED_SOURCES) || is_named_by_hash(file))
        return CODE_GENERATED;
    if (text_matches(file, PYTHON_ITSELF "," PLUMBING_CHECKOUTS "," TOOLKIT_SOURCES) || is_console_script(file))
        return CODE_PLUMBING;
    return CODE_OF_USER;
}

enum code_owner owner_of_object(const char *path)
{
    if (!*path || is_cuda_library(path) || text_matches(base_name(path), SYSTEM_OBJECTS) ||
        text_matches(base_name(path), "libtorch*,libc10*"))
        return CODE_PLUMBING;
    return within_packages(path) ? owner_of_source(path) : CODE_OF_USER;
}

/* Libraries make code with exec too, so code with no file belongs to whoever ran it. */
static enum code_owner owner_of_python_frame(const struct python_frame_info_list *frames, int index)
{
    int named = index;

    while (named + 1 < frames->count && text_equal(frames->items[named].file, "<string>"))
        named++;

    enum code_owner owner = owner_of_source(frames->items[named].file);
    return named == index || owner == CODE_OF_USER ? owner : CODE_GENERATED;
}

static struct source_place place_of(const struct python_frame_info *frame)
{
    return (struct source_place){.present = true,
                                 .file = frame->file,
                                 .line = frame->line,
                                 .function = frame->function,
                                 .source = frame->source};
}

/* A recursion, or a comprehension, repeats its line. */
static void add_frame(struct source_place_list *own, struct source_place place)
{
    const struct source_place *last = own->count ? &own->items[own->count - 1] : NULL;

    if (own->count < MOST_OWN_FRAMES &&
        !(last && place.line && last->line == place.line && text_equal(last->file, place.file)))
        *APPEND(source_place, *own) = place;
}

/* torch.compile replaces a function's code with a call that is numbered as its `def`. The caller's line says more. */
static bool is_replaced_code(const struct python_frame_info_list *stack, int index)
{
    bool has_caller = false;

    for (int i = index + 1; i < stack->count; i++)
        has_caller |= owner_of_python_frame(stack, i) == CODE_OF_USER;
    return has_caller && text_matches(stack->items[index].source, "def *:,@*");
}

static struct program_frames python_frames(const struct python_frame_info_list *stack, enum code_owner wanted)
{
    struct program_frames frames = {0};

    source_place_init(&frames.in_package)->present = false;
    for (int i = 0; i < stack->count; i++) {
        enum code_owner owner = owner_of_python_frame(stack, i);

        if (owner == wanted && !is_replaced_code(stack, i))
            add_frame(&frames.own, place_of(&stack->items[i]));
        else if (owner == CODE_OF_PACKAGE && !frames.own.count && !frames.in_package.present)
            frames.in_package = place_of(&stack->items[i]);
    }
    return frames;
}

static const char *plain_name(const char *symbol)
{
    const char *name = demangle(symbol).name;

    return name ? name : symbol;
}

/* <<<...>>> calls a stub that has the kernel's name. Debug information leaves the namespace off a function that is not
 * exported. */
static bool is_launch_stub(const char *symbol, const char *kernel)
{
    const char *name = plain_name(symbol);
    const char *stub = plain_name(kernel);

    return strstr(name, "__device_stub_") ||
           (*kernel && (text_equal(name, stub) || (name == symbol && ends_with(stub, text_format("::%s", name)))));
}

/* CUDA's headers wrap calls in inline functions, and a static runtime or cuBLAS lies within the program. */
static bool is_toolkit_function(const char *symbol)
{
    const char *name = plain_name(symbol);

    return text_matches(name, "cuda?*,__cuda*,cublas*,cusolver*,libcu*_*,_start,__libc_*") &&
           !starts_with(name, "cuda_");
}

static void add_native_frame(struct source_place_list *own, const struct native_frame *frame, const char *kernel)
{
    EACH (line, frame->lines) {
        struct source_place place = *line;

        if (!*place.function && line == &frame->lines.items[frame->lines.count - 1])
            place.function = frame->symbol;
        if (place.line > 0 && owner_of_source(place.file) != CODE_PLUMBING && !is_launch_stub(place.function, kernel))
            add_frame(own, place);
    }
    if (frame->lines.count > 0 || is_toolkit_function(frame->symbol) || is_launch_stub(frame->symbol, kernel) ||
        (!*frame->symbol && own->count > 0))
        return;

    const char *object = *frame->symbol ? base_name(frame->object)
                                        : text_format("%s+0x%" PRIx64, base_name(frame->object), frame->offset);
    add_frame(own, (struct source_place){.present = true, .file = object, .function = frame->symbol, .source = ""});
}

static struct program_frames native_frames(const struct native_frame *stack, int count, const char *kernel)
{
    struct program_frames frames = {0};

    source_place_init(&frames.in_package)->present = false;
    for (int i = 0; i < count; i++) {
        if (owner_of_object(stack[i].object) <= CODE_OF_PACKAGE)
            add_native_frame(&frames.own, &stack[i], kernel);
    }
    /* In a stripped file, an address may be the runtime's or a stub's. One with a name is worth more. */
    if (frames.own.count > 1 && !frames.own.items[0].line && !*frames.own.items[0].function &&
        frames.own.items[1].line) {
        frames.own.items++;
        frames.own.capacity = --frames.own.count;
    }
    return frames;
}

struct program_frames program_frames(const struct stack_trace *stack, const char *kernel)
{
    if (stack->python.count == 0)
        return native_frames(stack->native.items, stack->native.count, kernel);

    struct program_frames frames = python_frames(&stack->python, CODE_OF_USER);
    /* The program may itself be installed. */
    if (frames.own.count == 0)
        frames = python_frames(&stack->python, CODE_OF_PACKAGE);
    if (frames.own.count == 0)
        add_frame(&frames.own, place_of(stack->python.items));
    return frames;
}

struct program_frames program_frames_at(const struct native_frame *frame, const char *kernel)
{
    return native_frames(frame, frame->present ? 1 : 0, kernel);
}

static const char *library_that_launched(const struct launched_kernel *launch)
{
    for (enum library library = 0; library < LIBRARY_COUNT; library++) {
        if (library != LIBRARY_DRIVER && library != LIBRARY_RUNTIME &&
            starts_with(launch->launched_by, library_info(library)->prefix))
            return library_title(library);
    }
    return NULL;
}

struct kernel_source kernel_source_of(const struct launched_kernel *launch)
{
    /* Each is known by the object that made the launch, or by the innermost frame of Python. */
    static const struct {
        char name[16];
        char paths[72];
        char line_option[40];
        bool is_prebuilt;
    } sources[] = {
        {"torch.compile", "*/torch/_inductor/*", "", false},
        {"Triton", "*/__triton_launcher*,*/triton/*,*/.triton/*", "", false},
        {"CuPy", "*/cupy/*,*/cupy_backends/*", "options=(\"-lineinfo\",)", false},
        {"Numba", "*/numba/*,*/numba_cuda/*", "@cuda.jit(lineinfo=True)", false},
        {"JAX", "*/jaxlib/*,*/jax_plugins/*", "", false},
        {"TensorFlow", "*/libtensorflow*", "", true},
        {"PyTorch", "*/libtorch_cuda*", "", true},
    };
    const char *library = library_that_launched(launch);
    const char *object = launch->launched_at.object;
    const char *python = launch->stack.python.count > 0 ? launch->stack.python.items[0].file : "";

    if (library)
        return (struct kernel_source){library, "", true};
    if (kernel_is_pytorchs(launch->name))
        return (struct kernel_source){"PyTorch", "", true};
    if (launch->is_graph)
        return (struct kernel_source){"", "", false};
    for (size_t i = 0; i < COUNT(sources); i++) {
        if (text_matches(object, sources[i].paths) ||
            (text_matches(python, sources[i].paths) && owner_of_source(python) == CODE_PLUMBING))
            return (struct kernel_source){sources[i].name, sources[i].line_option, sources[i].is_prebuilt};
    }
    return (struct kernel_source){"", owner_of_object(launch->launched_at.object) == CODE_OF_USER ? "-lineinfo" : "",
                                  false};
}
