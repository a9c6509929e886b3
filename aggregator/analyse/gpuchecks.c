/* The reasons for which a rank's GPU work takes longer than the others'. */
#include "aggregator/analyse/inquiry.h"
#include "aggregator/analyse/tally.h"

#include <math.h>

/* Of one launch or copy. A kernel's totals would not do: past the size cap they count launches, but
 * no work-items. */
static struct contrast mean_size(const struct inquiry *inquiry, struct contrast count)
{
    const struct part *part = &inquiry->suspect->part;
    if (part->kind == PART_KERNEL)
        return inquiry_contrast(inquiry, surroundings_grids(inquiry->trace, part->name));
    struct contrast bytes = inquiry_figure(inquiry, TOTAL_COPY, part->name, FIGURE_AMOUNT);
    return (struct contrast){bytes.guilty / count.guilty, bytes.others / count.others};
}

bool gpuchecks_more_work(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!suspect->part.name || suspect->part.kind == PART_FUNCTION)
        return false;
    bool kernel = suspect->part.kind == PART_KERNEL;
    struct contrast count = inquiry_figure(inquiry, kernel ? TOTAL_KERNEL : TOTAL_COPY,
                                           suspect->part.name, FIGURE_COUNT);
    struct contrast size = mean_size(inquiry, count);
    inquiry->has_less_gpu_work =
        count.others > count.guilty * SAME_WITHIN || size.others > size.guilty * SAME_WITHIN;
    if (count.guilty > count.others * SAME_WITHIN)
        text_add(&inquiry->reason, "That is more work: %.0f %s against %.0f.", count.guilty,
                 kernel ? "launches" : "copies", count.others);
    else if (count.guilty * size.guilty > count.others * size.others * SAME_WITHIN)
        text_add(&inquiry->reason, "That is more work: %s %.1f times as large.",
                 kernel ? "grids" : "copies", size.guilty / size.others);
    return inquiry->reason.length > 0;
}

static const char *compare_grids(const struct inquiry *inquiry)
{
    return inquiry->has_less_gpu_work ? "The launches are fewer or smaller"
                                      : "The grids are the same";
}

bool gpuchecks_other_code(struct inquiry *inquiry)
{
    if (!suspect_is_about_kernel(inquiry->suspect) ||
        !surroundings_code_differs(inquiry->trace, inquiry->suspect, inquiry->suspect->part.name))
        return false;
    text_add(&inquiry->reason, "%s, but the kernel comes from a different code object.",
             compare_grids(inquiry));
    return true;
}

bool gpuchecks_sharing(struct inquiry *inquiry)
{
    struct contrast sharers =
        inquiry_contrast(inquiry, surroundings_ranks_per_device(inquiry->trace));
    if (inquiry->suspect->activity != inquiry->analysis->activities.gpu_wait ||
        !(sharers.guilty > sharers.others * CROWDED))
        return false;
    sharers = inquiry_include_sharers(inquiry, surroundings_devices(inquiry->trace),
                                      surroundings_ranks_per_device);
    text_add(&inquiry->reason, "The work is %s, but %.3g ranks share each of their GPUs",
             inquiry->has_less_gpu_work ? "no more" : "the same", sharers.guilty);
    inquiry_add_elsewhere(inquiry, sharers);
    return true;
}

/* A slower device slows every kernel. If another long one runs at full speed, the data differ. */
bool gpuchecks_harder_data(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!suspect_is_about_kernel(suspect))
        return false;
    struct contrast own = inquiry_figure(inquiry, TOTAL_KERNEL, suspect->part.name, FIGURE_TIME);
    if (!(own.guilty > own.others * SAME_WITHIN))
        return false;
    spread_vector kernels = summary_spreads(inquiry->trace->summary, TOTAL_KERNEL);
    struct contrast rest = {0};
    for (size_t index = 0; index < min_u64(kernels.count, 16); index++) {
        if (kernels.items[index].name == suspect->part.name)
            continue;
        struct contrast time =
            inquiry_figure(inquiry, TOTAL_KERNEL, kernels.items[index].name, FIGURE_TIME);
        rest.guilty += time.guilty;
        rest.others += time.others;
    }
    free(kernels.items);
    if (rest.others < 0.2 * own.others ||
        rest.guilty / rest.others - 1 > 0.2 * (own.guilty / own.others - 1))
        return false;
    text_add(&inquiry->reason,
             "%s and other kernels run at full speed, so this kernel's data make more work.",
             compare_grids(inquiry));
    return true;
}

/* A device is not to blame if it runs the same kernel faster for other ranks. */
bool gpuchecks_same_device(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    const struct summary *summary = inquiry->trace->summary;
    if (!suspect_is_about_kernel(suspect))
        return false;
    uint64_t *devices = surroundings_devices(inquiry->trace);
    uint64_t device = devices[trace_primary(inquiry->trace, suspect->ranks.items[0])->row];
    double *times_ns = suspect_values(summary, NAN);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct total_row *total =
            tally_find(summary, summary->ranks.items[row].rank, TOTAL_KERNEL, suspect->part.name);
        if (total && devices[row] == device)
            times_ns[row] = (double)total->total_ns;
    }
    free(devices);
    struct contrast time = inquiry_contrast(inquiry, times_ns);
    if (!(time.guilty > time.others * SAME_WITHIN))
        return false;
    text_add(
        &inquiry->reason,
        "%s and other ranks run it faster on the same GPU, so this kernel's data make more work.",
        compare_grids(inquiry));
    return true;
}

static void add_gauge(struct inquiry *inquiry, const char *counter, const char *label, double scale,
                      const char *unit)
{
    struct contrast gauge =
        inquiry_contrast(inquiry, surroundings_counter(inquiry->trace, counter));
    if (!isnan(gauge.guilty + gauge.others))
        text_add(&inquiry->reason, " %s %.0f against %.0f %s.", label, gauge.guilty * scale,
                 gauge.others * scale, unit);
}

bool gpuchecks_slower_device(struct inquiry *inquiry)
{
    const struct suspect *suspect = inquiry->suspect;
    if (!suspect_is_about_kernel(suspect))
        return false;
    struct contrast time = inquiry_figure(inquiry, TOTAL_KERNEL, suspect->part.name, FIGURE_TIME);
    if (!(time.guilty > time.others * SAME_WITHIN))
        return false;
    char *devices = surroundings_name_devices(inquiry->trace, suspect);
    text_add(&inquiry->reason, "%s take %.2f times as long: a slower device (%s).",
             inquiry->has_less_gpu_work ? "Fewer launches or smaller grids"
                                        : "The same launches and grids",
             time.guilty / time.others, devices);
    free(devices);
    add_gauge(inquiry, "gpu_clock", "Clock", 1e-6, "MHz");
    add_gauge(inquiry, "gpu_power", "Power", 1, "W");
    add_gauge(inquiry, "gpu_temperature", "Temperature", 1, "C");
    return true;
}
