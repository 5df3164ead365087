#include "dwarf/line_table.h"

#include "base/text.h"

enum {
    DW_LNS_extended = 0,
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNS_const_add_pc = 8,
    DW_LNS_fixed_advance_pc = 9,
    DW_LNE_end_sequence = 1,
    DW_LNE_set_address = 2,
    DW_LNE_NVIDIA_inlined_call = 0x90,
    DW_LNE_NVIDIA_set_function_name = 0x91,
    DW_LNCT_path = 1,
    DW_LNCT_directory_index = 2,
};

enum step {
    NO_ROW,
    ROW,
    END_OF_SEQUENCE
};

struct name {
    const char *path;
    uint64_t folder;
};

bool line_table_read(struct cursor *section, struct line_table *table)
{
    table->program = cursor_unit(section, &table->encoding);
    if (table->encoding.version >= 5) {
        table->encoding.address_size = cursor_fixed(&table->program, 1);
        cursor_part(&table->program, 1); /* the size of a segment selector */
    }

    struct cursor header = cursor_part(&table->program, cursor_fixed(&table->program, table->encoding.offset_size));
    table->instruction_size = cursor_fixed(&header, 1);
    cursor_part(&header, table->encoding.version >= 4 ? 2 : 1); /* operations in an instruction, and default_is_stmt */
    table->line_base = (int8_t)cursor_fixed(&header, 1);
    table->line_range = cursor_fixed(&header, 1);
    table->opcode_base = cursor_fixed(&header, 1);
    table->operand_counts = cursor_part(&header, table->opcode_base - 1);
    table->names = header;
    return !header.has_failed && table->line_range && table->encoding.version >= 2 && table->encoding.version <= 5;
}

static enum step run_extended(struct cursor *program, struct line_row *row)
{
    struct cursor operation = cursor_part(program, cursor_unsigned(program));
    bool is_cubin = program->dwarf->elf->header.e_machine == EM_CUDA;
    uint8_t opcode = cursor_fixed(&operation, 1);

    if (opcode == DW_LNE_set_address)
        row->address = cursor_fixed(&operation, operation.end - operation.at);
    if (is_cubin && opcode == DW_LNE_NVIDIA_inlined_call)
        row->caller = cursor_unsigned(&operation);
    if (is_cubin && (opcode == DW_LNE_NVIDIA_inlined_call || opcode == DW_LNE_NVIDIA_set_function_name))
        row->function = cursor_unsigned(&operation);
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static void skip_operands(const struct line_table *table, struct cursor *program, uint8_t opcode)
{
    struct cursor counts = table->operand_counts;

    cursor_part(&counts, opcode - 1);
    for (uint64_t count = cursor_fixed(&counts, 1); count; count--)
        cursor_unsigned(program);
}

static enum step run_operation(const struct line_table *table, struct cursor *program, struct line_row *row)
{
    uint8_t opcode = cursor_fixed(program, 1);

    if (opcode >= table->opcode_base) {
        row->address += (uint64_t)(opcode - table->opcode_base) / table->line_range * table->instruction_size;
        row->line += table->line_base + (opcode - table->opcode_base) % table->line_range;
        return ROW;
    }
    switch (opcode) {
    case DW_LNS_extended:
        return run_extended(program, row);
    case DW_LNS_copy:
        return ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_unsigned(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += cursor_signed(program);
        break;
    case DW_LNS_set_file:
        row->file = cursor_unsigned(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)(UINT8_MAX - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_fixed(program, 2);
        break;
    default:
        skip_operands(table, program, opcode);
    }
    return NO_ROW;
}

static enum step next_row(const struct line_table *table, struct cursor *program, struct line_row *row)
{
    enum step step = NO_ROW;

    while (step == NO_ROW && cursor_has_more(program))
        step = run_operation(table, program, row);
    row->number++;
    return program->has_failed ? NO_ROW : step;
}

static struct line_row start_sequence(struct cursor program)
{
    return (struct line_row){.sequence = program, .file = 1, .line = 1};
}

bool line_table_find(const struct line_table *table, uint64_t address, struct line_row *row)
{
    struct cursor program = table->program;

    while (cursor_has_more(&program)) {
        struct line_row next = start_sequence(program);
        enum step step = next_row(table, &program, &next);
        /* Code that the linker dropped, or that the driver has not loaded, keeps its lines, at address 0. */
        bool is_loaded = next.address != 0;

        while (step == ROW) {
            *row = next;
            step = next_row(table, &program, &next);
            if (step != NO_ROW && is_loaded && row->address <= address && address < next.address)
                return true;
        }
    }
    return false;
}

bool line_table_find_caller(const struct line_table *table, struct line_row *row)
{
    struct cursor program = row->sequence;
    uint64_t caller = row->caller;

    if (!caller || caller >= row->number)
        return false;
    *row = start_sequence(program);
    while (row->number < caller) {
        if (next_row(table, &program, row) != ROW)
            return false;
    }
    return true;
}

/* Each of the two moves past a list of folders or of files, and returns one of its names. */
static struct name read_plain_list(struct cursor *names, bool is_of_files, uint64_t wanted)
{
    struct name found = {0};
    struct name name = {0};

    for (uint64_t index = 1; *(name.path = cursor_string(names)); index++) {
        if (is_of_files) {
            name.folder = cursor_unsigned(names);
            cursor_unsigned(names); /* its time */
            cursor_unsigned(names); /* its size */
        }
        if (index == wanted)
            found = name;
    }
    return found;
}

static struct name read_described_list(struct cursor *names, const struct encoding *encoding, uint64_t wanted)
{
    uint64_t column_count = cursor_fixed(names, 1);
    const struct cursor first_column = *names;
    struct name found = {0};

    for (uint64_t i = 0; i < 2 * column_count; i++)
        cursor_unsigned(names);

    uint64_t count = cursor_unsigned(names);
    for (uint64_t index = 0; column_count && index < count && !names->has_failed; index++) {
        struct cursor columns = first_column;

        for (uint64_t i = 0; i < column_count; i++) {
            uint64_t content = cursor_unsigned(&columns);
            struct value value = cursor_value(names, encoding, cursor_unsigned(&columns));

            if (index == wanted && content == DW_LNCT_path && value.kind == VALUE_STRING)
                found.path = value.string;
            if (index == wanted && content == DW_LNCT_directory_index && value.kind == VALUE_NUMBER)
                found.folder = value.number;
        }
    }
    return found;
}

static struct name read_list(const struct line_table *table, struct cursor *names, bool is_of_files, uint64_t wanted)
{
    return table->encoding.version >= 5 ? read_described_list(names, &table->encoding, wanted)
                                        : read_plain_list(names, is_of_files, wanted);
}

const char *line_table_function(const struct line_table *table, const struct line_row *row)
{
    struct cursor names = table->names;

    read_list(table, &names, false, 0);
    read_list(table, &names, true, 0);
    /* After the files, a cubin's header says where this table's names begin among the strings. */
    return elf_string(names.dwarf->elf, &names.dwarf->strings, cursor_fixed(&names, 4) + row->function);
}

static const char *within(const char *folder, const char *path)
{
    if (*path == '/' || !folder || !*folder)
        return path;
    return text_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", path);
}

const char *line_table_file(const struct line_table *table, uint64_t file, const char *compiler_folder)
{
    struct cursor names = table->names;

    read_list(table, &names, false, 0);

    struct name name = read_list(table, &names, true, file);
    if (!name.path || !*name.path)
        return NULL;
    names = table->names;

    const char *path = within(read_list(table, &names, false, name.folder).path, name.path);
    /* Since DWARF 5, the first folder is the compiler's. */
    return text_format("%s", table->encoding.version >= 5 && !name.folder ? path : within(compiler_folder, path));
}
