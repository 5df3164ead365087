#include "intercept/patch.h"

#include "base/processor.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "intercept/bindings.h"
#include "intercept/hooks.h"
#include "track/autograd.h"
#include "track/gil.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    NAMES_AHEAD = 24,
    SYMBOLS_AHEAD = 48
};

struct patching {
    struct object *object;
    struct dynamic dynamic;
    bool deep;
    bool is_driver;
    bool has_autograd;
    bool releases_gil;
    uintptr_t relro_start;
    uintptr_t relro_end;
    bool relro_lifted;
};

/* Hazard: a variable may bear a function's name. And in a non-PIE program a function's address is the program's own PLT
 * entry, whose slot is patched already, so wrapping it again would record each call twice. */
static bool is_library_code(const void *target)
{
    const struct object *object = object_at((uintptr_t)target);

    return object && !object->is_program && !binding_at(target) &&
           object_segment(object, (uintptr_t)target, PT_LOAD, PF_X);
}

void *patch_address(enum function function, bool per_thread, void *target)
{
    if (!is_library_code(target))
        return target;
    return binding_stub(&(struct binding){.newest_row = function, .target = target, .per_thread = per_thread});
}

/* Until the first call, a lazy slot leads back into its object's own PLT. */
static bool is_lazy(const struct object *object, const Elf64_Sym *symbol, const void *value)
{
    bool own_definition = symbol->st_shndx != SHN_UNDEF && (uintptr_t)value == object->base + symbol->st_value;

    return object_spans(object, (uintptr_t)value) && !own_definition;
}

ALWAYS_INLINE void *autograd_wrapper_of(const struct patching *patching, const Elf64_Sym *symbol)
{
    return patching->has_autograd ? autograd_wrapper((const void *)(patching->object->base + symbol->st_value)) : NULL;
}

/* Nearly all of a framework's symbols are C++'s, and none of CUDA's or of the C library's is. */
ALWAYS_INLINE bool may_be_replaced(const struct patching *patching, const Elf64_Sym *symbol)
{
    const char *name = patching->dynamic.strings + symbol->st_name;

    return name[0] != '_' || name[1] != 'Z' || autograd_wrapper_of(patching, symbol);
}

static void *replacement(const struct patching *patching, const Elf64_Sym *symbol, void **slot, bool is_call)
{
    const char *name = patching->dynamic.strings + symbol->st_name;
    bool per_thread = false;
    enum function function = patching->is_driver ? NO_FUNCTION : api_find(name, &per_thread);
    int hook =
        function == NO_FUNCTION && symbol->st_shndx == SHN_UNDEF ? hook_find(name, patching->object->name) : NO_HOOK;
    void *wrapper = autograd_wrapper_of(patching, symbol);
    bool may_be_gils = patching->releases_gil && starts_with(name, "PyEval_");

    if (function == NO_FUNCTION && hook == NO_HOOK && !wrapper && !may_be_gils)
        return NULL;
    /* Hazard: text relocations. */
    if (!object_segment(patching->object, (uintptr_t)slot, PT_LOAD, PF_W) || (uintptr_t)slot % sizeof *slot)
        return NULL;

    void *value = *slot;
    if (may_be_gils)
        return gil_wrapper(name, value);
    /* Hazard: another library may have interposed its own function, which the wrapper would pass by. */
    if (wrapper)
        return object_spans(patching->object, (uintptr_t)value) ? wrapper : NULL;
    if (!value || binding_at(value) || (!is_call && !is_library_code(value)))
        return NULL;

    bool lazy = is_call && is_lazy(patching->object, symbol, value);
    if (hook != NO_HOOK) {
        void *target = lazy ? hook_resolve(hook, value, patching->deep) : value;

        return binding_stub(&(struct binding){.hook = (uint8_t)hook, .target = target});
    }
    return binding_stub(&(struct binding){.newest_row = function,
                                          .slot = is_call ? slot : NULL,
                                          .target = value,
                                          .lazy = lazy,
                                          .per_thread = per_thread});
}

static bool protect_relro(const struct patching *patching, int protection)
{
    return mprotect((void *)patching->relro_start, patching->relro_end - patching->relro_start, protection) == 0;
}

static void write_slot(struct patching *patching, void **slot, void *stub)
{
    bool in_relro = (uintptr_t)slot >= patching->relro_start && (uintptr_t)slot < patching->relro_end;

    if (in_relro && !patching->relro_lifted &&
        !(patching->relro_lifted = protect_relro(patching, PROT_READ | PROT_WRITE)))
        return;
    __atomic_store_n(slot, stub, __ATOMIC_RELEASE);
    if (binding_at(stub))
        patching->object->patched_slot = slot;
}

/* The symbol of a slot that may be a function's, or else NULL. */
ALWAYS_INLINE const Elf64_Sym *function_in(const struct dynamic *dynamic, const Elf64_Rela *relocation)
{
    const Elf64_Sym *symbol = &dynamic->symbols[ELF64_R_SYM(relocation->r_info)];
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    bool is_address = (type == RELOCATION_OF_ADDRESS || type == RELOCATION_OF_DATA) && relocation->r_addend == 0;

    return (is_address || type == RELOCATION_OF_CALL) && ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT ? symbol : NULL;
}

/* A large library has 100,000 of these. Each symbol and each name is a cache miss, so they are fetched ahead. */
static void patch_relocations(struct patching *patching, struct relocations relocations)
{
    const struct dynamic *dynamic = &patching->dynamic;
    const Elf64_Sym *symbol;

    for (size_t i = 0; i < relocations.count; i++) {
        const Elf64_Rela *relocation = &relocations.entries[i];

        if (relocations.count - i > SYMBOLS_AHEAD) {
            __builtin_prefetch(&dynamic->symbols[ELF64_R_SYM(relocation[SYMBOLS_AHEAD].r_info)]);
            if ((symbol = function_in(dynamic, relocation + NAMES_AHEAD)))
                __builtin_prefetch(dynamic->strings + symbol->st_name);
        }
        if (!(symbol = function_in(dynamic, relocation)) || !may_be_replaced(patching, symbol))
            continue;

        void **slot = (void **)(patching->object->base + relocation->r_offset);
        void *stub = replacement(patching, symbol, slot, ELF64_R_TYPE(relocation->r_info) == RELOCATION_OF_CALL);
        if (stub)
            write_slot(patching, slot, stub);
    }
}

/* The loader protects only the whole pages of the segment. */
static void find_relro(struct patching *patching)
{
    const struct object *object = patching->object;
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);

    for (int i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type != PT_GNU_RELRO)
            continue;
        patching->relro_start = (object->base + object->segments[i].p_vaddr) & page_mask;
        patching->relro_end = (object->base + object->segments[i].p_vaddr + object->segments[i].p_memsz) & page_mask;
    }
}

void patch_object(struct object *object, bool deep)
{
    struct patching patching = {.object = object, .deep = deep, .is_driver = is_library(object->name, LIBRARY_DRIVER)};

    object_dynamic(object, &patching.dynamic);
    if (!patching.dynamic.symbols || !patching.dynamic.strings)
        return;
    patching.has_autograd = autograd_is_in(object);
    patching.releases_gil = gil_is_released_by(object);
    find_relro(&patching);
    patch_relocations(&patching, patching.dynamic.data);
    patch_relocations(&patching, patching.dynamic.calls);
    if (patching.relro_lifted)
        protect_relro(&patching, PROT_READ);
}
