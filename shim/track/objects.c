#include "track/objects.h"

#include "base/pages.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "support/permanent.h"
#include "support/signals.h"
#include "track/region.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    OBJECTS_PER_BLOCK = 128
};

/* Other threads keep pointers to entries, so the table grows by blocks that never move. */
static struct object first_block[OBJECTS_PER_BLOCK];
static struct object *blocks[MOST_OBJECTS / OBJECTS_PER_BLOCK] = {first_block};
static _Atomic int count;

_Atomic uint64_t objects_generation = 1;

struct object *object_number(int index)
{
    return &blocks[(unsigned)index / OBJECTS_PER_BLOCK][(unsigned)index % OBJECTS_PER_BLOCK];
}

/* The entry after the last, which counts only once it is filled in; NULL if there is no room. */
static struct object *next_entry(void)
{
    if (count == MOST_OBJECTS)
        return NULL;

    struct object **block = &blocks[count / OBJECTS_PER_BLOCK];
    if (!*block && !(*block = permanent_allocate(sizeof first_block)))
        return NULL;
    return object_number(count);
}

static const char *keep_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = permanent_allocate(size);

    return copy ? memcpy(copy, text, size) : NULL;
}

static const char *own_path(void)
{
    static char path[PATH_MAX];

    if (!path[0] && readlink("/proc/self/exe", path, sizeof path - 1) <= 0)
        text_copy(path, sizeof path, getauxval(AT_EXECFN) ? (const char *)getauxval(AT_EXECFN) : "program");
    return path;
}

/* The loader lists objects in the same order each time, so the search starts after the last match. */
static struct object *find_entry(const char *path, const struct dl_phdr_info *info)
{
    static int cursor;

    for (int tried = 0; tried < count; tried++) {
        struct object *object = object_number(cursor++ % count);

        cursor %= count;
        if ((!object->loaded || object->base == info->dlpi_addr) && text_equal(object->path, path))
            return object;
    }
    return NULL;
}

/* Each scan places each object again, while other threads look up addresses, so its range is never half made. */
static void place(struct object *object, const struct dl_phdr_info *info)
{
    uintptr_t lowest = UINTPTR_MAX;
    uintptr_t highest = 0;

    for (int i = 0; i < info->dlpi_phnum; i++) {
        uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;

        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        if (start < lowest)
            lowest = start;
        if (start + info->dlpi_phdr[i].p_memsz > highest)
            highest = start + info->dlpi_phdr[i].p_memsz;
    }
    object->base = info->dlpi_addr;
    object->segments = info->dlpi_phdr;
    object->segment_count = info->dlpi_phnum;
    object->start = lowest;
    object->end = highest;
}

struct object *object_enter(const struct dl_phdr_info *info)
{
    const char *path = info->dlpi_name[0] ? info->dlpi_name : own_path();
    struct object *object = find_entry(path, info);

    if (object) {
        place(object, info);
        return object;
    }
    if (!(object = next_entry()) || !(path = keep_text(path)))
        return NULL;

    struct dynamic dynamic;
    place(object, info);
    object_dynamic(object, &dynamic);

    const char *soname = dynamic.soname ? keep_text(dynamic.soname) : NULL;
    object->index = count;
    object->path = path;
    object->name = base_name(soname ? soname : path);
    object->is_program = count == 0;
    object->is_plumbing = is_library(object->name, LIBRARY_DRIVER) || is_library(object->name, LIBRARY_RUNTIME);
    count++;
    return object;
}

void objects_publish(void)
{
    if (!region_lock())
        return;
    for (int i = 0; i < count && i < MOST_MAPPED_OBJECTS; i++) {
        struct mapped_object *mapped = &region->objects[i];

        if (i == (int)region->object_count) {
            mapped->path = region_keep_name(object_number(i)->path, PATH_MAX);
            mapped->name = region_keep_name(object_number(i)->name, NAME_MAX);
            region->object_count++;
        }
        mapped->base = object_number(i)->base;
        mapped->start = object_number(i)->start;
        mapped->end = object_number(i)->loaded ? object_number(i)->end : 0;
    }
    region_unlock();
}

int object_count(void)
{
    return count;
}

struct object *object_at(uintptr_t address)
{
    for (int i = count - 1; i >= 0; i--) {
        if (object_holds(object_number(i), address))
            return object_number(i);
    }
    return NULL;
}

struct object *object_matching(const char *name_globs)
{
    for (int i = 0; i < count; i++) {
        if (object_number(i)->loaded && text_matches(object_number(i)->name, name_globs))
            return object_number(i);
    }
    return NULL;
}

struct object *object_of_library(enum library library)
{
    for (int i = 0; i < count; i++) {
        if (object_number(i)->loaded && is_library(object_number(i)->name, library))
            return object_number(i);
    }
    return NULL;
}

const Elf64_Phdr *object_segment(const struct object *object, uintptr_t address, uint32_t type, uint32_t flags)
{
    for (int i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];

        if (segment->p_type == type && (segment->p_flags & flags) == flags &&
            address - (object->base + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static const Elf64_Dyn *dynamic_section(const struct object *object)
{
    static const Elf64_Dyn none = {.d_tag = DT_NULL};

    for (int i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(object->base + object->segments[i].p_vaddr);
    }
    return &none;
}

static uint64_t dynamic_value(const Elf64_Dyn *entry, int64_t tag)
{
    while (entry->d_tag != tag && entry->d_tag != DT_NULL)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc adds the base to these, except where the section is read-only, as the vDSO's is.
 * Hazard: old kernels and gVisor link the vDSO at the top of the address space, above where it lies. */
static const void *dynamic_address(const struct object *object, const Elf64_Dyn *section, int64_t tag)
{
    uint64_t address = dynamic_value(section, tag);

    return (const void *)(address && !object_spans(object, address) ? object->base + address : address);
}

static const char *dynamic_string(const struct dynamic *dynamic, const Elf64_Dyn *section, int64_t tag)
{
    uint64_t offset = dynamic_value(section, tag);

    return offset && dynamic->strings ? dynamic->strings + offset : NULL;
}

void object_dynamic(const struct object *object, struct dynamic *dynamic)
{
    const Elf64_Dyn *section = dynamic_section(object);

    *dynamic = (struct dynamic){
        .symbols = dynamic_address(object, section, DT_SYMTAB),
        .strings = dynamic_address(object, section, DT_STRTAB),
        .gnu_hash = dynamic_address(object, section, DT_GNU_HASH),
        .sysv_hash = dynamic_address(object, section, DT_HASH),
        .data = {dynamic_address(object, section, DT_RELA), dynamic_value(section, DT_RELASZ) / sizeof(Elf64_Rela)},
        .calls = {dynamic_address(object, section, DT_JMPREL),
                  dynamic_value(section, DT_PLTRELSZ) / sizeof(Elf64_Rela)},
    };
    dynamic->soname = dynamic_string(dynamic, section, DT_SONAME);
    dynamic->rpath = dynamic_string(dynamic, section, DT_RPATH);
    dynamic->runpath = dynamic_string(dynamic, section, DT_RUNPATH);

    /* Relative relocations come first, name no symbol, and are most of a large library's. */
    size_t relative = dynamic_value(section, DT_RELACOUNT);
    if (relative && relative <= dynamic->data.count)
        dynamic->data = (struct relocations){dynamic->data.entries + relative, dynamic->data.count - relative};
}

static bool defines(const struct dynamic *dynamic, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &dynamic->symbols[index];

    return symbol->st_shndx != SHN_UNDEF && text_equal(dynamic->strings + symbol->st_name, name);
}

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_hashed;
    const uint32_t *buckets;
    const uint32_t *hashes; /* the lowest bit ends a chain */
};

static struct gnu_hash read_gnu_hash(const uint32_t *words)
{
    const size_t bloom_words = words[2];
    const uint32_t *buckets = words + 4 + 2 * bloom_words;

    return (struct gnu_hash){words[0], words[1], buckets, buckets + words[0]};
}

static uint32_t next_in_chain(const struct gnu_hash *table, uint32_t index)
{
    return table->hashes[index - table->first_hashed] & 1 ? 0 : index + 1;
}

static uint32_t find_by_gnu_hash(const struct dynamic *dynamic, const char *name)
{
    struct gnu_hash table = read_gnu_hash(dynamic->gnu_hash);
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    uint32_t index = table.bucket_count ? table.buckets[hash % table.bucket_count] : 0;
    while (index && !defines(dynamic, index, name))
        index = next_in_chain(&table, index);
    return index;
}

static uint32_t find_in_order(const struct dynamic *dynamic, const char *name)
{
    for (uint32_t index = 1; dynamic->sysv_hash && index < dynamic->sysv_hash[1]; index++) {
        if (defines(dynamic, index, name))
            return index;
    }
    return 0;
}

void *object_symbol(const struct object *object, const char *name)
{
    struct dynamic dynamic;

    if (!object || !object->loaded)
        return NULL;
    object_dynamic(object, &dynamic);
    if (!dynamic.symbols)
        return NULL;

    uint32_t index = dynamic.gnu_hash ? find_by_gnu_hash(&dynamic, name) : find_in_order(&dynamic, name);
    return index ? (void *)(object->base + dynamic.symbols[index].st_value) : NULL;
}

void *object_callable(const struct object *object, const char *name)
{
    return must_be_signal_safe ? NULL : object_symbol(object, name);
}

const char *object_function_at(const struct object *object, uintptr_t address)
{
    struct dynamic dynamic;

    object_dynamic(object, &dynamic);

    struct gnu_hash table =
        dynamic.symbols && dynamic.gnu_hash ? read_gnu_hash(dynamic.gnu_hash) : (struct gnu_hash){0};
    for (uint32_t bucket = 0; bucket < table.bucket_count; bucket++) {
        for (uint32_t index = table.buckets[bucket]; index; index = next_in_chain(&table, index)) {
            const Elf64_Sym *symbol = &dynamic.symbols[index];

            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                address - object->base - symbol->st_value < symbol->st_size)
                return dynamic.strings + symbol->st_name;
        }
    }
    return NULL;
}
