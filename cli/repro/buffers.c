#include "repro/buffers.h"

#include "base/text.h"
#include "checker/operands.h"
#include "checker/plan.h"

enum {
    WIDEST_ELEMENT = 16,
    UNMEASURED_BYTES = 1 << 20, /* for what the library never touches, as when it rejects the types */
    MOST_CORRECTIONS = 8,
    POINTER_MODE_ALPHA_VECTOR_BETA_HOST = 4
};

/* A call that breaks a constraint has no operands, so this measures the nearest call that breaks none. */
static void measure(const struct subject *subject, struct operand operands[MOST_CHECKED_OPERANDS])
{
    struct request corrected = subject->request;
    struct objection objection;

    for (int i = 0; i < MOST_CORRECTIONS && check_constraints(&corrected, &objection) && objection.demand == AT_LEAST;
         i++) {
        const struct parameter *parameter = api_parameter(&subject->signature, objection.argument);

        if (parameter)
            corrected.values[parameter - subject->signature.parameters] = objection.bound;
    }
    check_operands(&corrected, operands);
}

static struct buffer scalar_buffer(int pointer_mode)
{
    return (struct buffer){.kind = pointer_mode > CUBLAS_POINTER_MODE_HOST ? DEVICE_BUFFER : HOST_BUFFER,
                           .is_scalar = true,
                           .bytes = WIDEST_ELEMENT};
}

static void plan_matmul(const struct request *request, struct buffer *buffers)
{
    const struct matmul *matmul = &request->matmul;

    for (enum matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++)
        buffers[layout_position(request->function, matrix) - 1] =
            (struct buffer){.kind = DEVICE_BUFFER, .bytes = layout_bytes(&matmul->layouts[matrix])};
    buffers[AT_ALPHA] = buffers[AT_BETA] = scalar_buffer(matmul->product.pointer_mode);
    /* The modes after these two take a value for each row. */
    if (matmul->product.pointer_mode > CUBLAS_POINTER_MODE_DEVICE)
        buffers[AT_ALPHA].bytes = buffers[AT_BETA].bytes = span_bytes(matmul->layouts[MATRIX_D].rows, WIDEST_ELEMENT);
    if (matmul->product.pointer_mode == POINTER_MODE_ALPHA_VECTOR_BETA_HOST)
        buffers[AT_BETA] = scalar_buffer(CUBLAS_POINTER_MODE_HOST);
    buffers[AT_WORKSPACE] = (struct buffer){.kind = DEVICE_BUFFER, .bytes = request->values[AT_WORKSPACE_SIZE]};
    buffers[AT_ALGORITHM].kind = NO_BUFFER;
}

static struct buffer buffer_of_shape(const struct shape *shape, const struct operand *operand, int pointer_mode)
{
    if (shape->form == FORM_SCALAR)
        return scalar_buffer(pointer_mode);
    if (shape->is_list)
        return (struct buffer){.kind = POINTER_LIST,
                               .bytes = span_bytes(operand->stride, WIDEST_ELEMENT),
                               .count = operand->batch > 0 ? operand->batch : 1};
    return (struct buffer){.kind =
                               shape->form == FORM_HOST || shape->form == FORM_HOST_BYTES ? HOST_BUFFER : DEVICE_BUFFER,
                           .bytes = operand->bytes};
}

/* Whether C is D can decide the outcome. */
static void share_equal_addresses(const struct subject *subject, struct buffer *buffers, int later)
{
    for (int i = 1; i < later; i++) {
        if (buffers[i].kind == buffers[later].kind && subject->request.values[i] == subject->request.values[later]) {
            buffers[later].same_as = i;
            buffers[i].bytes = buffers[i].bytes > buffers[later].bytes ? buffers[i].bytes : buffers[later].bytes;
            return;
        }
    }
}

void plan_buffers(const struct subject *subject, struct buffer buffers[MOST_PARAMETERS])
{
    const struct request *request = &subject->request;
    const struct plan *plan = request->plan;
    struct operand operands[MOST_CHECKED_OPERANDS] = {0};

    /* A pointer of which the checker knows nothing gets pinned memory, which both sides can reach. */
    for (int i = 0; i < subject->signature.count; i++)
        buffers[i] = (struct buffer){.kind = ends_with(subject->types[i], "_ptr") ? HOST_BUFFER : NO_BUFFER};
    if (request->function == FUNCTION_cublasLtMatmul_0) {
        plan_matmul(request, buffers);
    } else {
        measure(subject, operands);
        for (int i = 0; i < plan->shape_count; i++)
            buffers[plan->shapes[i].pointer] = buffer_of_shape(&plan->shapes[i], &operands[i], request->pointer_mode);
    }
    for (int i = 1; i < subject->signature.count; i++) {
        if (!request->values[i])
            buffers[i].kind = NO_BUFFER;
        if (buffers[i].bytes <= 0)
            buffers[i].bytes = UNMEASURED_BYTES;
        if (buffers[i].kind != NO_BUFFER)
            share_equal_addresses(subject, buffers, i);
    }
}

struct buffer bias_buffer(const struct subject *subject)
{
    const struct matmul *matmul = &subject->request.matmul;
    const struct layout *output = &matmul->layouts[MATRIX_D];

    return (struct buffer){
        .kind = matmul->product.bias ? DEVICE_BUFFER : NO_BUFFER,
        .bytes = span_bytes(output->rows > output->columns ? output->rows : output->columns, WIDEST_ELEMENT)};
}
