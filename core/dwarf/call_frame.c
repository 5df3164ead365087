#include "dwarf/call_frame.h"

#include <string.h>

enum {
#ifdef __aarch64__
    FRAME_POINTER = 29,
    STACK_POINTER = 31,
#else
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
#endif
    WORD = 8,
    MOST_REMEMBERED_ROWS = 8,
    /* What a row has in place of an offset from the CFA, which is negative. */
    UNCHANGED = 0,
    LOST = 1,
    NO_REGISTER = -1,
};

enum pointer_encoding {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_datarel = 0x30,
    ENCODING_FORMAT_MASK = 0x0f,
};

enum instruction {
    DW_CFA_nop = 0x00,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_offset_extended = 0x05,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_register = 0x09,
    DW_CFA_remember_state = 0x0a,
    DW_CFA_restore_state = 0x0b,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_expression = 0x10,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size = 0x2e,
    /* These three have an operand in their low bits. */
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
    OPERAND_MASK = 0x3f,
};

/* Once it has failed, every read gives 0. */
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

struct row {
    int64_t cfa_register;
    int64_t cfa_offset;
    int64_t frame_pointer;
    int64_t return_address;
};

/* The state of the instructions of a function's entry (FDE), and of the entry that it shares with others (CIE). */
struct machine {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t address_encoding;
    bool has_augmentation;
    uint64_t location;
    struct row row;
    struct row initial;
    int remembered_count;
    struct row remembered[MOST_REMEMBERED_ROWS];
};

static const uint8_t *skip(struct cursor *cursor, uint64_t size)
{
    cursor->failed |= size > (uint64_t)(cursor->end - cursor->at);
    if (cursor->failed)
        return NULL;
    cursor->at += size;
    return cursor->at - size;
}

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = skip(cursor, size);
    uint64_t value = 0;

    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;

    for (int shift = 0; shift < 63; shift += 7) {
        const uint64_t byte = read_fixed(cursor, 1);

        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

/* Only the value is read: none of those that are used here needs what it is relative to. */
static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    const int format = encoding & ENCODING_FORMAT_MASK;

    if (format == DW_EH_PE_udata4 || format == DW_EH_PE_sdata4)
        return read_fixed(cursor, 4);
    cursor->failed |= format != DW_EH_PE_absptr && format != DW_EH_PE_udata8 && format != DW_EH_PE_sdata8;
    return read_fixed(cursor, 8);
}

static struct cursor open_entry(const uint8_t *entry, const uint8_t *start, const uint8_t *end)
{
    struct cursor cursor = {entry, end, entry < start || entry > end};
    const uint64_t length = read_fixed(&cursor, 4);
    const uint8_t *contents = skip(&cursor, length);

    return contents ? (struct cursor){contents, contents + length, false} : cursor;
}

/* Leaves the cursor at the instructions. */
static void read_common_entry(struct machine *machine, struct cursor *cursor)
{
    const bool is_common = read_fixed(cursor, 4) == 0;
    const uint64_t version = read_fixed(cursor, 1);
    const uint8_t *augmentation = cursor->at;

    while (read_fixed(cursor, 1))
        continue;
    machine->code_alignment = read_leb128(cursor, false);
    machine->data_alignment = (int64_t)read_leb128(cursor, true);
    machine->return_register = version == 1 ? read_fixed(cursor, 1) : read_leb128(cursor, false);
    cursor->failed |= !is_common || (version != 1 && version != 3);
    if (cursor->failed || !*augmentation)
        return;
    machine->has_augmentation = true;
    cursor->failed |= *augmentation != 'z';
    read_leb128(cursor, false);
    for (const uint8_t *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            machine->address_encoding = (uint8_t)read_fixed(cursor, 1);
        else if (*letter == 'P')
            read_encoded(cursor, (uint8_t)read_fixed(cursor, 1));
        else if (*letter == 'L')
            skip(cursor, 1);
        else if (*letter != 'B' && *letter != 'G')
            cursor->failed = true;
    }
}

static void set_register(struct machine *machine, uint64_t number, int64_t place)
{
    if (number == FRAME_POINTER)
        machine->row.frame_pointer = place;
    else if (number == machine->return_register)
        machine->row.return_address = place;
}

static void save_register(struct machine *machine, uint64_t number, uint64_t factored_offset)
{
    const int64_t offset = (int64_t)(factored_offset * (uint64_t)machine->data_alignment);

    set_register(machine, number, offset < 0 ? offset : LOST);
}

static void restore_register(struct machine *machine, uint64_t number)
{
    set_register(machine, number,
                 number == FRAME_POINTER ? machine->initial.frame_pointer : machine->initial.return_address);
}

static void change_register(struct machine *machine, struct cursor *cursor, enum instruction instruction)
{
    const uint64_t number = read_leb128(cursor, false);

    if (instruction == DW_CFA_offset_extended || instruction == DW_CFA_offset_extended_sf)
        save_register(machine, number, read_leb128(cursor, instruction == DW_CFA_offset_extended_sf));
    else if (instruction == DW_CFA_restore_extended)
        restore_register(machine, number);
    else
        set_register(machine, number, instruction == DW_CFA_same_value ? UNCHANGED : LOST);
    if (instruction == DW_CFA_register)
        read_leb128(cursor, false);
    else if (instruction == DW_CFA_expression)
        skip(cursor, read_leb128(cursor, false));
}

static void step(struct machine *machine, struct cursor *cursor)
{
    const uint64_t byte = read_fixed(cursor, 1);
    const enum instruction instruction = byte > OPERAND_MASK ? byte & ~OPERAND_MASK : byte;

    switch (instruction) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state:
        break;
    case DW_CFA_advance_loc:
        machine->location += (byte & OPERAND_MASK) * machine->code_alignment;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(cursor, (size_t)1 << (instruction - DW_CFA_advance_loc1)) * machine->code_alignment;
        break;
    case DW_CFA_offset:
        save_register(machine, byte & OPERAND_MASK, read_leb128(cursor, false));
        break;
    case DW_CFA_restore:
        restore_register(machine, byte & OPERAND_MASK);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_register:
    case DW_CFA_expression:
        change_register(machine, cursor, instruction);
        break;
    case DW_CFA_remember_state:
        cursor->failed |= machine->remembered_count == MOST_REMEMBERED_ROWS;
        if (!cursor->failed)
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case DW_CFA_restore_state:
        cursor->failed |= machine->remembered_count == 0;
        if (!cursor->failed)
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_def_cfa:
        machine->row.cfa_register = (int64_t)read_leb128(cursor, false);
        machine->row.cfa_offset = (int64_t)read_leb128(cursor, false);
        break;
    case DW_CFA_def_cfa_register:
        machine->row.cfa_register = (int64_t)read_leb128(cursor, false);
        break;
    case DW_CFA_def_cfa_offset:
        machine->row.cfa_offset = (int64_t)read_leb128(cursor, false);
        break;
    case DW_CFA_def_cfa_expression:
        machine->row.cfa_register = NO_REGISTER;
        skip(cursor, read_leb128(cursor, false));
        break;
    case DW_CFA_GNU_args_size:
        read_leb128(cursor, false);
        break;
    default:
        cursor->failed = true;
    }
}

static bool run_to(struct machine *machine, struct cursor *cursor, uint64_t address)
{
    while (!cursor->failed && cursor->at < cursor->end && machine->location <= address)
        step(machine, cursor);
    return !cursor->failed;
}

/* The header has a table of where each function starts and where its entry is, sorted by the first. */
static const uint8_t *find_entry(const uint8_t *header, const uint8_t *end, uint64_t address, uint64_t *function)
{
    struct cursor cursor = {header, end, false};
    const uint8_t *encodings = skip(&cursor, 4);
    int32_t pair[2];

    if (!encodings || encodings[0] != 1 || encodings[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    read_encoded(&cursor, encodings[1]);

    size_t count = (uint32_t)read_encoded(&cursor, encodings[2]);
    const uint8_t *table = skip(&cursor, count * sizeof pair);
    const uint8_t *entry = NULL;
    for (size_t first = 0; table && first < count;) {
        const size_t middle = (first + count) / 2;

        memcpy(pair, table + middle * sizeof pair, sizeof pair);
        if ((uint64_t)header + pair[0] > address) {
            count = middle;
            continue;
        }
        *function = (uint64_t)header + pair[0];
        entry = (const uint8_t *)((uint64_t)header + pair[1]);
        first = middle + 1;
    }
    return entry;
}

static bool is_saved_nearby(int64_t place)
{
    return place < 0 && place >= -(int64_t)UINT16_MAX * WORD && place % WORD == 0;
}

static union unwind_rule rule_of(const struct row *row)
{
    if ((row->cfa_register != STACK_POINTER && row->cfa_register != FRAME_POINTER) ||
        (uint64_t)row->cfa_offset > INT32_MAX || row->cfa_offset % WORD || !is_saved_nearby(row->return_address) ||
        (row->frame_pointer != UNCHANGED && !is_saved_nearby(row->frame_pointer)))
        return (union unwind_rule){0};
    return (union unwind_rule){
        .cfa_words = row->cfa_offset / WORD,
        .base = row->cfa_register == STACK_POINTER ? FROM_STACK_POINTER : FROM_FRAME_POINTER,
        .return_address_words = -row->return_address / WORD,
        .frame_pointer_words = -row->frame_pointer / WORD,
    };
}

union unwind_rule call_frame_rule(const uint8_t *header, const uint8_t *start, const uint8_t *end, uint64_t address)
{
    struct machine machine = {.row.cfa_register = NO_REGISTER};
    uint64_t function = 0;
    const uint8_t *entry = find_entry(header, end, address, &function);

    if (!entry)
        return (union unwind_rule){0};

    struct cursor own = open_entry(entry, start, end);
    const uint64_t place_of_offset = (uint64_t)own.at;
    struct cursor common = open_entry((const uint8_t *)(place_of_offset - read_fixed(&own, 4)), start, end);
    read_common_entry(&machine, &common);
    read_encoded(&own, machine.address_encoding);

    const uint64_t length = read_encoded(&own, machine.address_encoding);
    if (machine.has_augmentation)
        skip(&own, read_leb128(&own, false));
    machine.location = function;
    if (address - function >= length || !run_to(&machine, &common, address))
        return (union unwind_rule){0};
    machine.initial = machine.row;
    return run_to(&machine, &own, address) ? rule_of(&machine.row) : (union unwind_rule){0};
}
