#include "repro/program.h"

#include "base/text.h"
#include "checker/plan.h"
#include "command/verb.h"
#include "cuda/libraries.h"
#include "repro/buffers.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static const char must_macro[] = "#define MUST(call) must(call, #call)\n"
                                 "\n"
                                 "static void must(int status, const char *call)\n"
                                 "{\n"
                                 "    if (status != 0) {\n"
                                 "        fprintf(stderr, \"setting up failed with status %d: %s\\n\", status, call);\n"
                                 "        exit(2);\n"
                                 "    }\n"
                                 "}\n";

static const char *const allocators[BUFFER_KINDS] = {
    [DEVICE_BUFFER] = "/* `offset` is how far the original lay past a multiple of 256. */\n"
                      "static void *on_device(size_t bytes, size_t offset, int fill)\n"
                      "{\n"
                      "    void *memory;\n"
                      "\n"
                      "    MUST(cudaMalloc(&memory, offset + bytes));\n"
                      "    MUST(cudaMemset(memory, fill, offset + bytes));\n"
                      "    return (char *)memory + offset;\n"
                      "}\n",
    [HOST_BUFFER] = "static void *on_host(size_t bytes, size_t offset, int fill)\n"
                    "{\n"
                    "    void *memory;\n"
                    "\n"
                    "    MUST(cudaMallocHost(&memory, offset + bytes));\n"
                    "    memset(memory, fill, offset + bytes);\n"
                    "    return (char *)memory + offset;\n"
                    "}\n",
    [POINTER_LIST] = "static void *list_of_matrices(size_t count, size_t bytes)\n"
                     "{\n"
                     "    char *matrices = on_device(count * bytes, 0, 0);\n"
                     "    char **list = on_device(count * sizeof *list, 0, 0);\n"
                     "\n"
                     "    for (size_t i = 0; i < count; i++, matrices += bytes)\n"
                     "        MUST(cudaMemcpy(list + i, &matrices, sizeof matrices, cudaMemcpyHostToDevice));\n"
                     "    return list;\n"
                     "}\n",
};

static const struct dialect {
    const char *header;
    const char *link;
    const char *stream_setter;
} dialects[LIBRARY_COUNT] = {
    [LIBRARY_CUBLAS] = {"cublas_v2.h", "cublas", "cublasSetStream"},
    [LIBRARY_CUBLASLT] = {"cublasLt.h", "cublasLt", NULL},
    [LIBRARY_CUSOLVER] = {"cusolverDn.h", "cusolver", "cusolverDnSetStream"},
};

/* The objects that are made with nothing but a place for the result. */
static const struct {
    const char *type;
    const char *creator;
} objects[] = {
    {"cublasHandle_t", "cublasCreate"},
    {"cublasLtHandle_t", "cublasLtCreate"},
    {"cublasLtMatmulPreference_t", "cublasLtMatmulPreferenceCreate"},
    {"cusolverDnHandle_t", "cusolverDnCreate"},
    {"cusolverDnParams_t", "cusolverDnCreateParams"},
    {"syevjInfo_t", "cusolverDnCreateSyevjInfo"},
    {"gesvdjInfo_t", "cusolverDnCreateGesvdjInfo"},
    {"cudaStream_t", "cudaStreamCreate"},
};

static const struct dialect *dialect_of(const struct subject *subject)
{
    return &dialects[api_library(subject->request.function)];
}

const char *build_command(const struct subject *subject)
{
    return text_format("cuda=${CUDA_HOME:-/usr/local/cuda}; cc -o repro repro.c -I\"$cuda/include\" -L\"$cuda/lib64\" "
                       "-Wl,-rpath,\"$cuda/lib64\" -l%s -lcudart",
                       dialect_of(subject)->link);
}

static const char *constant(enum enum_id enumeration, int64_t value)
{
    const char *name = api_value_name(enumeration, value);

    return name ? name : text_format("%d", (int)value);
}

static const char *literal(const struct type *type, int64_t value)
{
    double real = (union number){.bits = value}.real;

    if (type->kind == KIND_ENUM)
        return constant(type->enumeration, value);
    if (type->kind == KIND_FLOAT)
        return isfinite(real) ? text_format("%.17g", real) : isnan(real) ? "NAN" : real < 0 ? "-INFINITY" : "INFINITY";
    if (type->size == 1 && isalpha((unsigned char)value))
        return text_format("'%c'", (char)value);
    return type->kind == KIND_UNSIGNED ? text_format("%" PRIu64 "U", (uint64_t)value) : text_format("%" PRId64, value);
}

static void print_heading(const struct subject *subject)
{
    const struct request *request = &subject->request;

    print("/* Written by cudiag repro. In the log, %s returned %s\n * with %s %s", api_name(request->function),
          constant(api_status_enum(request->function), subject->status), library_title(api_library(request->function)),
          *subject->version ? subject->version : "of an unknown version");
    if (*subject->driver)
        print(", driver %s", subject->driver);
    if (request->architecture > 0)
        print(", on sm_%d", request->architecture);
    print(".\n *\n * Save this as repro.c, and build it with:\n *   %s\n *\n", build_command(subject));
    print(" * It exits with 0 if the call returns that status again, 1 if it does not, and 2 if setting up fails.\n"
          " * A log holds no data, so the arrays are zeros and the scalars are not.\n */\n"
          "#include <cuda_runtime_api.h>\n#include <%s>\n\n"
          "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\n%s",
          dialect_of(subject)->header, must_macro);
}

static void print_allocators(const struct subject *subject, const struct buffer *buffers)
{
    bool needed[BUFFER_KINDS] = {0};

    needed[bias_buffer(subject).kind] = true;
    for (int i = 0; i < subject->signature.count; i++)
        needed[buffers[i].kind] = true;
    needed[DEVICE_BUFFER] |= needed[POINTER_LIST];
    for (int kind = DEVICE_BUFFER; kind < BUFFER_KINDS; kind++) {
        if (needed[kind])
            print("\n%s", allocators[kind]);
    }
}

static void print_half_declaration(const struct subject *subject)
{
    const char *parameters = "";

    for (int i = 0; i < subject->signature.count; i++) {
        const char *type = subject->types[i];

        parameters = text_join(parameters, ", ",
                               ends_with(type, "_ptr")          ? "void *"
                               : starts_with(type, "long_long") ? "long long"
                                                                : type);
    }
    print("\n/* The header declares this only for C++. */\ncublasStatus_t %s(%s);\n",
          api_name(subject->request.function), parameters);
}

/* Every byte of a scalar is 0x3c, which is an ordinary number in every type. A zero would let the call return early. */
static void print_buffer(const char *name, const struct buffer *buffer, uint64_t address)
{
    if (buffer->kind == POINTER_LIST)
        print("    void *%s = list_of_matrices(%" PRId64 ", %" PRId64 ");\n", name, buffer->count, buffer->bytes);
    else
        print("    void *%s = on_%s(%" PRId64 ", %d, %s);\n", name, buffer->kind == HOST_BUFFER ? "host" : "device",
              buffer->bytes, (int)(address % ALIGNMENT), buffer->is_scalar ? "0x3c" : "0");
}

static void print_attribute(const char *object, const char *attribute, const char *type, const char *value)
{
    print("    MUST(cublasLt%sSetAttribute(%s, CUBLASLT_%s, &(%s){%s}, sizeof(%s)));\n",
          starts_with(attribute, "MATMUL") ? "MatmulDesc" : "MatrixLayout", object, attribute, type, value, type);
}

static void print_number_attribute(const char *object, const char *attribute, int32_t value, int32_t usual)
{
    if (value != usual)
        print_attribute(object, attribute, "int32_t", text_format("%" PRId32, value));
}

static void print_product(const struct subject *subject, const char *name)
{
    const struct product *product = &subject->request.matmul.product;
    struct buffer bias = bias_buffer(subject);

    print("    MUST(cublasLtMatmulDescCreate(&%s, %s, %s));\n", name,
          constant(ENUM_cublasComputeType, product->compute_type), constant(ENUM_cudaDataType, product->scale_type));
    print_attribute(name, "MATMUL_DESC_TRANSA", "int32_t", constant(ENUM_cublasOperation, product->transa));
    print_attribute(name, "MATMUL_DESC_TRANSB", "int32_t", constant(ENUM_cublasOperation, product->transb));
    print_number_attribute(name, "MATMUL_DESC_POINTER_MODE", product->pointer_mode, CUBLAS_POINTER_MODE_HOST);
    print_number_attribute(name, "MATMUL_DESC_EPILOGUE", product->epilogue, EPILOGUE_DEFAULT);
    if (bias.kind != NO_BUFFER) {
        print_buffer("bias", &bias, product->bias);
        print_attribute(name, "MATMUL_DESC_BIAS_POINTER", "void *", "bias");
    }
}

static void print_layout(const struct layout *layout, const char *name)
{
    print("    MUST(cublasLtMatrixLayoutCreate(&%s, %s, %" PRId64 ", %" PRId64 ", %" PRId64 "));\n", name,
          constant(ENUM_cudaDataType, layout->type), layout->rows, layout->columns, layout->leading);
    print_number_attribute(name, "MATRIX_LAYOUT_ORDER", layout->order, ORDER_COLUMNS);
    print_number_attribute(name, "MATRIX_LAYOUT_BATCH_COUNT", layout->batch, 1);
    if (layout->stride)
        print_attribute(name, "MATRIX_LAYOUT_STRIDED_BATCH_OFFSET", "int64_t", text_format("%" PRId64, layout->stride));
}

/* Returns false for a type that it can't make, such as cuBLASLt's algorithm, whose bytes no log holds. */
static bool print_object(const struct subject *subject, int argument)
{
    const char *name = subject->signature.parameters[argument].name;
    const char *type = subject->types[argument];

    if (text_matches(type, "cublasLtMatmulDesc_t,cublasLtMatrixLayout_t")) {
        print("    %s %s;\n", type, name);
        if (argument == AT_DESCRIPTION)
            print_product(subject, name);
        else
            print_layout(&subject->request.matmul.layouts[name[0] - 'A'], name);
        return true;
    }
    for (size_t i = 0; i < COUNT(objects); i++) {
        if (text_equal(type, objects[i].type)) {
            print("    %s %s;\n    MUST(%s(&%s));\n", type, name, objects[i].creator, name);
            return true;
        }
    }
    return false;
}

static void print_handle_state(const struct subject *subject)
{
    const char *handle = subject->signature.parameters[0].name;

    if (subject->has_stream && dialect_of(subject)->stream_setter)
        print("    cudaStream_t stream;\n    MUST(cudaStreamCreate(&stream));\n    MUST(%s(%s, stream));\n",
              dialect_of(subject)->stream_setter, handle);
    if (api_library(subject->request.function) == LIBRARY_CUBLAS &&
        subject->request.pointer_mode == CUBLAS_POINTER_MODE_DEVICE)
        print("    MUST(cublasSetPointerMode(%s, CUBLAS_POINTER_MODE_DEVICE));\n", handle);
    for (const struct mode *mode = subject->modes; mode < subject->modes + subject->mode_count; mode++)
        print("    MUST(%s(%s, %s));\n", api_name(mode->setter), handle, mode->value);
}

/* Prints what the argument needs beforehand, and returns how it stands in the call. */
static const char *prepare(const struct subject *subject, const struct buffer *buffers, int argument)
{
    const struct parameter *parameter = &subject->signature.parameters[argument];
    const struct buffer *buffer = &buffers[argument];
    int64_t value = subject->request.values[argument];

    if (parameter->type->kind != KIND_POINTER)
        return text_format("/* %s */ %s", parameter->name, literal(parameter->type, value));
    if (!value)
        return text_format("/* %s */ NULL", parameter->name);
    if (buffer->same_as)
        return text_format("/* %s */ %s", parameter->name, subject->signature.parameters[buffer->same_as].name);
    if (buffer->kind != NO_BUFFER)
        print_buffer(parameter->name, buffer, (uint64_t)value);
    else if (!print_object(subject, argument))
        return text_format("/* %s, which the log does not describe */ NULL", parameter->name);
    if (argument == 0)
        print_handle_state(subject);
    return parameter->name;
}

void print_program(const struct subject *subject)
{
    const char *function = api_name(subject->request.function);
    const char *status = constant(api_status_enum(subject->request.function), subject->status);
    struct buffer buffers[MOST_PARAMETERS];
    const char *arguments = "";

    plan_buffers(subject, buffers);
    print_heading(subject);
    print_allocators(subject, buffers);
    if (text_matches(function, "cublasHgemm*,cublas?S?gemv*Batched*"))
        print_half_declaration(subject);
    print("\nint main(void)\n{\n");
    for (int i = 0; i < subject->signature.count; i++)
        arguments = text_join(arguments, ",\n        ", prepare(subject, buffers, i));
    print("\n    int returned = %s(\n        %s);\n\n", function, arguments);
    print("    printf(\"%s returned %%d; in the log it returned %%d, %s\\n\", returned, %s);\n", function, status,
          status);
    print("    return returned == %s ? 0 : 1;\n}\n", status);
}
