/* A failure's record, with values changed but the JSON kept whole, which changing its bytes seldom does. The input is
 * one line of a log, and its changes are those of LLVMFuzzerCustomMutator. */
#include "frame.h"

#include "base/arena.h"
#include "base/text.h"
#include "render/render.h"
#include "report/rediagnose.h"

#include <cJSON.h>
#include <string.h>

enum {
    MOST_VALUES = 8 * KIB,
    LONGEST_TEXT = 256,
    MOST_COPIES = 80,
    MOST_CHANGES = 40
};

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

void fuzz(const uint8_t *bytes, size_t size)
{
    struct failure_record failure;
    int lines = 0;

    if (!failure_record_from_text(&failure, text_slice((const char *)bytes, size)))
        return;
    rediagnose(&failure, CUDIAG_VERSION);
    for (const char *text = render_failure(&failure, &(struct style){false, "", "none"}); *text; text++) {
        lines += *text == '\n';
        REQUIRE(*text == '\n' || (unsigned char)*text >= ' ');
    }
    REQUIRE(lines <= MOST_LINES);
    require_loggable(failure_record_to_text(&failure));
}

static int list_values(cJSON *parent, cJSON **values, int count) // NOLINT(misc-no-recursion)
{
    for (cJSON *value = parent->child; value && count < MOST_VALUES; value = value->next) {
        values[count++] = value;
        count = list_values(value, values, count);
    }
    return count;
}

static void change(cJSON *value, const cJSON *other, unsigned choice)
{
    static const double extremes[] = {0, 1, -1, -2, 64, INT32_MAX, INT32_MIN, 0x1p32, 1e15, 0x1p62, 0x1p63, -0x1p62};
    char text[LONGEST_TEXT];

    if (choice % 16 == 0) {
        value->type = cJSON_NULL;
    } else if (cJSON_IsNumber(value)) {
        cJSON_SetNumberHelper(value, extremes[choice / 8 % COUNT(extremes)]);
    } else if (cJSON_IsBool(value)) {
        value->type = cJSON_IsTrue(value) ? cJSON_False : cJSON_True;
    } else if (cJSON_IsString(value)) {
        text_copy(text, sizeof text, (choice % 8 == 1 && cJSON_IsString(other) ? other : value)->valuestring);
        value->valuestring = (char *)text_slice(text, LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof text));
    } else if (cJSON_IsArray(value) && value->child && choice % 8 == 1) {
        for (unsigned copies = choice / 8 % MOST_COPIES; copies > 0; copies--)
            cJSON_AddItemToArray(value, cJSON_Duplicate(value->child, true));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static cJSON *values[MOST_VALUES];

    arena_open();

    cJSON *failure = cJSON_ParseWithLength((const char *)bytes, size);
    int count = failure ? list_values(failure, values, 0) : 0;
    for (int changes = 1 + rand_r(&seed) % MOST_CHANGES; count > 0 && changes > 0; changes--)
        change(values[rand_r(&seed) % count], values[rand_r(&seed) % count], (unsigned)rand_r(&seed));

    const char *line = cJSON_PrintUnformatted(failure);
    if (line && strlen(line) < room) {
        text_copy((char *)bytes, room, line);
        size = strlen(line);
    }
    arena_close();
    return size;
}
