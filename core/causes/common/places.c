#include "causes/common/places.h"

#include "base/text.h"
#include "causes/common/names.h"

#include <inttypes.h>
#include <string.h>

/* From the folder that the process started in, or from the package's own. */
static const char *path_for_people(const struct snapshot *snapshot, const char *path)
{
    const char *installed = within_packages(path);
    const char *folder = text_format("%s/", snapshot->starting_folder);

    if (installed)
        return installed;
    if (strlen(folder) > strlen("//") && starts_with(path, folder))
        path += strlen(folder);
    return starts_with(path, "./") ? path + strlen("./") : path;
}

const char *short_place_text(const struct snapshot *snapshot, const struct source_place *place)
{
    const char *path = path_for_people(snapshot, place->file);

    return place->line > 0 ? text_format("%s:%" PRId64, path, place->line) : path;
}

const char *place_text(const struct snapshot *snapshot, const struct source_place *place)
{
    const char *text = short_place_text(snapshot, place);

    if (*place->function && place->line <= 0 && !ends_with(place->file, ".py"))
        return text_format("%s() in %s", symbol_for_people(place->function), text);
    if (*place->function)
        text = text_format("%s in %s", text, symbol_for_people(place->function));
    return *place->source ? text_format("%s: %s", text, place->source) : text;
}

const char *stack_text(const struct snapshot *snapshot, const struct stack_trace *stack)
{
    struct program_frames frames = program_frames(stack, snapshot->launch.kernel);

    if (frames.own.count > 0)
        return place_text(snapshot, frames.own.items);
    return stack->native.count > 0 ? native_place(stack->native.items) : "";
}

const char *native_frame_text(const struct snapshot *snapshot, const struct native_frame *frame)
{
    struct program_frames frames = program_frames_at(frame, "");

    if (frames.own.count > 0)
        return place_text(snapshot, frames.own.items);
    if (*frame->symbol && !text_matches(symbol_for_people(frame->symbol), "libcu*_static_*"))
        return text_format("%s() in %s", symbol_for_people(frame->symbol), base_name(frame->object));
    return native_place(frame);
}
