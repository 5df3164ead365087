#include "dwarf/source.h"

#include "base/arena.h"
#include "base/text.h"
#include "dwarf/line_table.h"
#include "dwarf/units.h"

#include <string.h>

enum {
    MOST_SCOPES = 256
};

/* A function that the address is in: the one that was compiled, or one that was inlined into it. */
struct scope {
    uint64_t entry_offset;
    uint32_t call_file;
    uint32_t call_line;
};

/* This is too large for the stack of a report. */
struct search {
    struct dwarf dwarf;
    struct unit unit;
    struct line_table table;
    struct line_row row;
    size_t scope_count;
    struct scope scopes[MOST_SCOPES]; /* the outermost first */
};

void source_lines_add(struct source_lines *source, struct source_line line)
{
    struct source_line *middle = source->lines + MOST_SOURCE_LINES / 2;

    if (source->count == MOST_SOURCE_LINES) {
        memmove(middle, middle + 1, (MOST_SOURCE_LINES / 2 - 1) * sizeof *middle);
        source->count--;
    }
    source->lines[source->count++] = line;
}

static bool add_line(struct source_lines *source, const char *file, uint64_t line, const char *function)
{
    if (!file || !*file)
        return false;
    function = function ? text_slice(function, strlen(function)) : "";
    source_lines_add(source, (struct source_line){file, *function ? function : NULL, line});
    return true;
}

/* A function that lies within its kernel is named $KERNEL$FUNCTION. */
static const char *cubin_function_at(const struct elf *elf, uint64_t address)
{
    struct elf_table table = elf_table_of_type(elf, SHT_SYMTAB);
    Elf64_Sym symbol;
    const char *name;

    for (uint64_t i = 0; elf_symbol(elf, &table, i, &symbol, &name); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size && *name == '$')
            return strrchr(name, '$') + 1;
    }
    return elf_function_at(elf, address);
}

/* A cubin that was built with -lineinfo has no units, so its line tables name the inlined calls themselves. */
static bool find_in_cubin(struct search *search, uint64_t address, struct source_lines *source)
{
    struct cursor section = cursor_open(&search->dwarf, &search->dwarf.lines, 0);
    struct line_table *table = &search->table;
    struct line_row *row = &search->row;

    while (!line_table_read(&section, table) || !line_table_find(table, address, row)) {
        if (!cursor_has_more(&section))
            return false;
    }
    for (size_t depth = 0; row->caller; depth++) {
        if (depth == MOST_SCOPES ||
            !add_line(source, line_table_file(table, row->file, NULL), row->line, line_table_function(table, row)) ||
            !line_table_find_caller(table, row))
            return false;
    }
    return add_line(source, line_table_file(table, row->file, NULL), row->line,
                    cubin_function_at(search->dwarf.elf, address));
}

/* False if the entries are damaged. Unless `is_thorough`, it skips what is within types and other functions. */
static bool find_scopes(struct search *search, uint64_t address, bool is_thorough)
{
    const struct unit *unit = &search->unit;
    struct cursor cursor = unit->children;
    int64_t innermost_depth = 0;
    struct entry entry;

    for (int64_t depth = unit->root.has_children; depth > innermost_depth && cursor_has_more(&cursor);) {
        uint64_t offset = cursor_offset(&cursor, &search->dwarf.info);

        if (!unit_read_entry(unit, &cursor, &entry))
            return false;

        struct value sibling = entry.values[ATTRIBUTE_SIBLING];
        if (entry.tag == (search->scope_count ? DW_TAG_inlined_subroutine : DW_TAG_subprogram) &&
            unit_entry_covers(unit, &entry, address)) {
            if (search->scope_count == MOST_SCOPES)
                return false;
            search->scopes[search->scope_count++] = (struct scope){offset, entry.values[ATTRIBUTE_CALL_FILE].number,
                                                                   entry.values[ATTRIBUTE_CALL_LINE].number};
            innermost_depth = depth;
        } else if (!is_thorough && sibling.kind == VALUE_UNIT_REFERENCE && unit->offset + sibling.number > offset &&
                   entry.tag != DW_TAG_namespace && !search->scope_count) {
            cursor = unit_cursor(unit, unit->offset + sibling.number);
            continue;
        }
        depth += entry.tag ? entry.has_children : -1;
    }
    return true;
}

static bool find_in_host_file(struct search *search, uint64_t address, struct source_lines *source)
{
    const struct unit *unit = &search->unit;

    if (!unit_find(&search->dwarf, address, &search->unit) || !unit->root.values[ATTRIBUTE_LINE_TABLE].kind)
        return false;

    struct cursor section =
        cursor_open(&search->dwarf, &search->dwarf.lines, unit->root.values[ATTRIBUTE_LINE_TABLE].number);
    if (!line_table_read(&section, &search->table) || !line_table_find(&search->table, address, &search->row))
        return false;
    /* gcc describes a lambda within the function that defines it, although its code lies elsewhere. */
    if (!find_scopes(search, address, false) || (!search->scope_count && !find_scopes(search, address, true)))
        return false;

    const char *folder = unit_string(unit, unit->root.values[ATTRIBUTE_COMPILER_FOLDER]);
    uint64_t file = search->row.file;
    uint64_t line = search->row.line;

    if (!search->scope_count)
        return add_line(source, line_table_file(&search->table, file, folder), line,
                        elf_function_at(search->dwarf.elf, address));
    for (size_t i = search->scope_count; i--;) {
        const struct scope *scope = &search->scopes[i];

        if (!add_line(source, line_table_file(&search->table, file, folder), line,
                      unit_function_name(unit, scope->entry_offset)))
            return false;
        file = scope->call_file;
        line = scope->call_line;
    }
    return true;
}

bool dwarf_find_source(const struct elf *elf, uint64_t address, struct source_lines *source)
{
    struct search *search = elf_section_named(elf, ".debug_line").sh_size ? arena_allocate(sizeof *search) : NULL;

    source->count = 0;
    if (!search)
        return false;
    dwarf_open(&search->dwarf, elf);

    bool is_found = (elf->header.e_machine == EM_CUDA ? find_in_cubin : find_in_host_file)(search, address, source);
    if (!is_found || search->dwarf.budget < 0)
        source->count = 0;
    return source->count;
}
