/* rankskew doctor: tries the product on this node, the way a user would, and says what works. */
#include "aggregator/command/cli.h"
#include "aggregator/command/trial.h"
#include "aggregator/present/terminal.h"
#include "common/install.h"

#include <string.h>

static const struct flag *list_flags(void)
{
    static const struct flag flags[] = {
        {"gpu", 0, NULL, "also run kernels and copies on each AMD GPU, and check their records",
         NULL},
        {0},
    };
    return flags;
}

/* Frees `detail`, and returns `works`. */
static bool tell(bool works, const char *subject, char *detail)
{
    struct terminal terminal = terminal_open(stdout);
    char *lead = memory_format("%-4s %-14s", works ? "ok" : "NO", subject);
    terminal_paragraph(&terminal, lead, detail, 0);
    free(lead);
    free(detail);
    return works;
}

static bool check_part(const char *subject, const char *part, const char *advice)
{
    char path[PATH_MAX];
    struct error error;
    bool found = cli_find_part(part, path, &error);
    return tell(found, subject,
                found ? memory_format("%s", path) : memory_format("%s; %s", error.text, advice));
}

static bool check_recording(void)
{
    struct trial trial;
    struct error error;
    if (!trial_run(&trial, (const char *const[]){"sleep", "0.3", NULL}, &error))
        return tell(false, "recording", memory_format("%s", error.text));
    const struct summary *summary = trial.merged.summary;
    struct text names = {0};
    VECTOR_EACH (counter, summary->counters)
        text_add(&names, "%s%s", names.length ? ", " : "", summary_text(summary, counter->name));
    bool works = tell(summary->facts.complete, "recording",
                      memory_format("a process was recorded and merged%s",
                                    summary->facts.complete ? "" : ", but not whole"));
    tell(summary->counters.count > 0, "counters", text_release(&names));
    trial_clear(&trial);
    return works;
}

static bool check_count(const char *subject, const struct trial *trial, const char *key,
                        uint64_t recorded)
{
    int64_t made = trial_number(trial, key);
    return tell(
        made > 0 && (uint64_t)made == recorded, subject,
        memory_format("%llu recorded of %lld", (unsigned long long)recorded, (long long)made));
}

/* The runtime may add kernels and code objects of its own, so ours are picked by name. */
static bool check_gpu_records(const struct trial *trial)
{
    const struct summary *summary = trial->merged.summary;
    struct total_row kernels = {0};
    struct total_row copies = {0};
    uint64_t loads = 0;
    uint64_t devices = 0;
    VECTOR_EACH (total, summary->totals) {
        if (total->kind == TOTAL_KERNEL &&
            strcmp(summary_text(summary, total->name), "rankskew_probe") == 0)
            kernels = *total;
        copies.count += total->kind == TOTAL_COPY ? total->count : 0;
        copies.amount += total->kind == TOTAL_COPY ? total->amount : 0;
    }
    VECTOR_EACH (symbol, summary->symbols) {
        if (symbol->name == kernels.name)
            loads += summary->code_objects.items[symbol->code_object].loads;
    }
    VECTOR_EACH (device, summary->devices) {
        if (!device->ranks)
            continue;
        devices++;
        tell(true, "GPU",
             memory_format("%s %s", summary_text(summary, device->address),
                           summary_text(summary, device->model)));
    }
    bool works = check_count("GPUs", trial, "gpus", devices);
    works &= check_count("code objects", trial, "code_objects", loads);
    works &= check_count("kernels", trial, "kernels", kernels.count);
    works &= check_count("copies", trial, "copies", copies.count);
    works &= check_count("copied bytes", trial, "copy_bytes", copies.amount);
    /* The kernels run one after another, so together they cannot outlast their process. */
    works &= tell(kernels.total_ns > 0 &&
                      kernels.total_ns < summary->facts.window_ns * (int64_t)max_u64(devices, 1),
                  "kernel times",
                  memory_format("%s in a run of %s", text_time((double)kernels.total_ns).words,
                                text_time((double)summary->facts.window_ns).words));
    for (const char *note = trial->said; (note = strstr(note, "\nnote ")); note++)
        tell(false, "probe", memory_format("%.*s", (int)strcspn(note + 6, "\n"), note + 6));
    VECTOR_EACH (note, summary->notes)
        works &= tell(false, "note", memory_format("%s", summary_text(summary, note->text)));
    return works;
}

static bool check_gpu(void)
{
    char probe[PATH_MAX];
    struct trial trial;
    struct error error;
    if (!cli_find_part("libexec/rankskew-gpu-probe", probe, NULL))
        return tell(
            false, "AMD GPUs",
            memory_format(
                "this rankskew was built without ROCm's headers; install them and build again"));
    if (!trial_run(&trial, (const char *const[]){probe, NULL}, &error))
        return tell(false, "AMD GPUs", memory_format("%s", error.text));
    bool works = check_gpu_records(&trial);
    trial_clear(&trial);
    return works;
}

static int run(const struct command_line *line)
{
    bool works = check_part("library", INSTALL_LIBRARY, "install rankskew again");
    works &= check_part("writer", INSTALL_WRITER, "install rankskew again");
    works = works && check_recording();
    if (works && cli_value(line, "gpu"))
        works = check_gpu();
    return works ? EXIT_DONE : EXIT_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Try recording on this node, and say what works",
    .example = "srun -n1 --gpus=1 rankskew doctor --gpu",
    .flags = list_flags,
    .run = run,
};
