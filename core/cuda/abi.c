#include "cuda/abi.h"

enum {
    WORD = 8,
    LARGEST_IN_REGISTERS = 2 * WORD
};

/* The other convention is x86-64's System V ABI. */
#ifdef __aarch64__
static const bool is_aapcs = true;
#else
static const bool is_aapcs = false;
#endif

bool abi_is_by_reference(const struct type *type)
{
    return is_aapcs && type->size > LARGEST_IN_REGISTERS;
}

/* AAPCS gives each part a register. No function has so many floats that one of them goes on the stack. */
size_t abi_complex_stride(const struct type *type)
{
    return is_aapcs ? WORD : type->size / 2;
}

static int words_in(const struct type *type)
{
    size_t size = type->kind == KIND_COMPLEX ? 2 * abi_complex_stride(type) : type->size;

    return abi_is_by_reference(type) ? 1 : (int)((size + WORD - 1) / WORD);
}

void abi_place(struct signature *signature)
{
    /* A large result is written through a hidden first argument, or under AAPCS through x8. */
    int integers = !is_aapcs && signature->result->size > LARGEST_IN_REGISTERS;
    int floats = 0;
    int stack = 0;

    for (int i = 0; i < signature->count; i++) {
        struct parameter *parameter = &signature->parameters[i];
        const struct type *type = parameter->type;
        bool floating = type->kind == KIND_FLOAT || type->kind == KIND_COMPLEX;
        int words = words_in(type);

        if (floating && floats + words <= FLOAT_REGISTERS) {
            parameter->word = INTEGER_REGISTERS + floats;
            floats += words;
        } else if (!floating && words * WORD <= LARGEST_IN_REGISTERS && integers + words <= INTEGER_REGISTERS) {
            parameter->word = integers;
            integers += words;
        } else {
            /* AAPCS lets no later argument have the register that was too few for this one. */
            if (is_aapcs && !floating)
                integers = INTEGER_REGISTERS;
            if (type->align > WORD)
                stack += stack % 2;
            parameter->word = REGISTER_WORDS + stack;
            stack += words;
        }
    }
    signature->stack_words = stack;
}
