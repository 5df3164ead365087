#include "capture/hang.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/devices.h"
#include "capture/kernel_module.h"
#include "capture/machine.h"
#include "capture/own_region.h"
#include "host/address_space.h"
#include "host/identity.h"
#include "host/sources.h"
#include "region/copy.h"
#include "region/hang.h"
#include "region/running.h"
#include "support/settings.h"
#include "support/signals.h"
#include "track/interpreter.h"
#include "track/objects.h"
#include "track/region.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* Python 3.6 has only the second function, and seldom more than one interpreter. Each only reads a variable. */
static void note_python(void)
{
    struct interpreter python;
    void *(*main_interpreter)(void);

    if (!interpreter_enter(&python))
        return;

    const struct object *object = object_at((uintptr_t)python.is_initialized);
    if (FIND_FUNCTION(main_interpreter, object, "PyInterpreterState_Main") ||
        FIND_FUNCTION(main_interpreter, object, "PyInterpreterState_Head"))
        region->progress.python =
            (struct python_root){(uint64_t)main_interpreter(), python.reader.code_type, python.reader.threads_offset,
                                 (uint8_t)python.reader.layout->minor, python.reader.layout->free_threaded};
    interpreter_leave(&python);
}

void capture_for_hang(void)
{
    struct process_record process;

    read_identity(process_record_init(&process), NULL);
    if (*process.rank && process.ranks != UNKNOWN) {
        region->progress.launcher_rank = strtoll(process.rank, NULL, 10);
        region->progress.launcher_ranks = process.ranks;
    }
    region->progress.started = origin.time;
    note_python();
}

void sample_running_launches(struct running_sample *sample)
{
    const struct channel *channels;
    const int count = kernel_module_channels(&channels);
    struct running_launches running;

    *sample = (struct running_sample){0};
    if (count == 0)
        return;
    find_running_launches(&running, OWN_REGION, channels, count, peek);
    sample->is_none_running = running.is_none_running || (running.is_in_graph && running.orders.count == 0);
    if (running.is_in_graph || running.orders.count > MOST_RUNNING)
        return;
    sample->kernel = running.launch.kernel;
    sample->stream = running.launch.stream;
    sample->is_in_sequence = running.is_in_sequence;
    EACH (order, running.orders)
        sample->orders[sample->count++] = *order;
}

/* The first byte comes last, so that a death in between leaves no text. */
void capture_idle_threads(void)
{
    char *kept = region->collectives.idle_threads;
    struct progress_info progress;

    if (!region_is_in_black_box() || region->progress.series_used == 0)
        return;
    describe_own_python_threads(&progress_info_init(&progress)->threads, region);
    for (; progress.threads.count > 0; progress.threads.count--) {
        const char *text = progress_info_to_text(&progress);

        if (!*text || strlen(text) >= IDLE_THREADS_SIZE)
            continue;
        forget_idle_threads();
        text_copy(kept + 1, IDLE_THREADS_SIZE - 1, text + 1);
        __atomic_store_n(kept, *text, __ATOMIC_RELEASE);
        return;
    }
}

void forget_idle_threads(void)
{
    if (region->progress.series_used > 0)
        __atomic_store_n(region->collectives.idle_threads, 0, __ATOMIC_SEQ_CST);
}

static void capture_surroundings(struct snapshot *snapshot)
{
    struct devices *devices = arena_allocate(sizeof *devices);

    if (!devices)
        return;
    /* With this set no library's function is found, and a stuck thread may own a lock of any of them. */
    must_be_signal_safe = true;
    devices_sample(devices, NULL, false);
    capture_machine(snapshot, devices);
    capture_installation(snapshot, 0);
    must_be_signal_safe = false;
    snapshot->missing.nvml = "it is not asked during a hang";
    snapshot->starting_folder = origin.directory;
    describe_sources(snapshot, origin.time, !settings()->omit_source, read_host_mappings());
}

/* The region is read as another process's would be, and so with no lock. */
struct region *capture_hang(struct snapshot *snapshot)
{
    int descriptor = open(OWN_MEMORY_FILE("mem"), O_RDONLY | O_CLOEXEC);
    struct kept_file memory = descriptor < 0 ? (struct kept_file){0} : file_keep(descriptor);
    const char *error;
    struct region *copy = memory.open ? region_copy(memory.descriptor, (int64_t)region, &error) : NULL;

    if (copy) {
        snapshot_add_hang(snapshot_init(snapshot), &(struct region_reader){.region = copy}, memory.descriptor);
        capture_surroundings(snapshot);
    }
    file_release(&memory);
    return copy;
}
