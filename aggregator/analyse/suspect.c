#include "aggregator/analyse/suspect.h"

#include <math.h>

double *suspect_values(const struct summary *summary, double value)
{
    double *values = memory_array(summary->ranks.count, sizeof *values);
    for (size_t row = 0; row < summary->ranks.count; row++)
        values[row] = value;
    return values;
}

struct contrast suspect_contrast(const struct suspect *suspect, const struct summary *summary,
                                 double *values)
{
    double sums[2] = {0};
    double counts[2] = {0};
    for (size_t row = 0; row < summary->ranks.count; row++) {
        if (!isnan(values[row])) {
            sums[suspect->guilty[row]] += values[row];
            counts[suspect->guilty[row]]++;
        }
    }
    free(values);
    return (struct contrast){counts[1] > 0 ? sums[1] / counts[1] : NAN,
                             counts[0] > 0 ? sums[0] / counts[0] : NAN};
}

/* The activity on every rank, zeroed where a rank does not have it. The caller frees them. */
static struct usage *usages_of(const struct analysis *analysis, uint32_t activity)
{
    const struct summary *summary = analysis->trace->summary;
    struct usage *usages = memory_array(summary->ranks.count, sizeof *usages);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        uint64_t found = map_get(&analysis->activities.usage_places,
                                 map_pair((uint32_t)summary->ranks.items[row].rank, activity));
        if (found)
            usages[row] = analysis->activities.usages.items[found - 1];
    }
    return usages;
}

/* Ranks whose time stands out are to blame for good if they caused most of the waiting, and if
 * their lead is large enough to explain it. Otherwise the lateness goes round. */
static void find_guilty(struct suspect *suspect, const struct usage *usages, size_t count)
{
    double total_ns = 0;
    double most_ns = 0;
    double on_path_ns = 0;
    double all_cost_ns = 0;
    for (size_t row = 0; row < count; row++) {
        total_ns += (double)usages[row].time_ns;
        most_ns = fmax(most_ns, (double)usages[row].time_ns);
        on_path_ns += (double)usages[row].critical_ns;
        all_cost_ns += usages[row].evident_ns;
    }
    double mean_ns = total_ns / (double)count;
    for (size_t row = 0; row < count; row++) {
        suspect->guilty[row] = (double)usages[row].time_ns > (mean_ns + most_ns) / 2;
        suspect->cost_ns += suspect->guilty[row] ? usages[row].evident_ns : 0;
    }
    suspect->persistent = suspect->cost_ns >= 0.7 * all_cost_ns &&
                          (most_ns - mean_ns) * (double)count >= 0.5 * all_cost_ns;
    suspect->saving_ns = fmax(0, fmax(on_path_ns, most_ns) - mean_ns);
    suspect->on_path_share = total_ns > 0 ? on_path_ns / total_ns : 0;
    if (suspect->persistent)
        return;
    suspect->cost_ns = all_cost_ns;
    for (size_t row = 0; row < count; row++)
        suspect->guilty[row] = usages[row].evident_ns >= 0.1 * all_cost_ns / (double)count;
}

static void find_part(const struct analysis *analysis, struct suspect *suspect)
{
    const struct activities *activities = &analysis->activities;
    double guilty_count = (double)suspect->ranks.count;
    double other_count = (double)analysis->trace->summary->ranks.count - guilty_count;
    VECTOR(struct part) excesses = {0};
    struct map places = {0};
    VECTOR_EACH (part, activities->parts) {
        const struct usage *usage = &activities->usages.items[part->usage];
        if (usage->activity != suspect->activity)
            continue;
        size_t place = map_place(&places, map_pair(part->kind, part->name), excesses.count);
        if (place == excesses.count)
            *VECTOR_ADD(excesses) = (struct part){.kind = part->kind, .name = part->name};
        if (suspect->guilty[trace_primary(analysis->trace, usage->rank)->row])
            excesses.items[place].time_ns += (int64_t)((double)part->time_ns / guilty_count);
        else if (suspect->persistent)
            excesses.items[place].time_ns -= (int64_t)((double)part->time_ns / other_count);
    }
    double whole_ns = suspect->time_ns.guilty - (suspect->persistent ? suspect->time_ns.others : 0);
    /* Samples count CPU time, which is less than the wall time of a rank that shares its core. */
    suspect->part_share = 0.15;
    VECTOR_EACH (excess, excesses) {
        bool named = *trace_text(analysis->trace, excess->name) != '(';
        if (named && (double)excess->time_ns / whole_ns > suspect->part_share) {
            suspect->part = excess->name;
            suspect->part_kind = excess->kind;
            suspect->part_share = (double)excess->time_ns / whole_ns;
        }
    }
    free(excesses.items);
    map_clear(&places);
}

struct suspect suspect_examine(const struct analysis *analysis, uint32_t activity)
{
    const struct summary *summary = analysis->trace->summary;
    struct suspect suspect = {.activity = activity,
                              .guilty = memory_array(summary->ranks.count, sizeof(bool))};
    struct usage *usages = usages_of(analysis, activity);
    double *times_ns = suspect_values(summary, 0);
    double *visits = suspect_values(summary, 0);
    find_guilty(&suspect, usages, summary->ranks.count);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        times_ns[row] = (double)usages[row].time_ns;
        visits[row] = (double)usages[row].visits;
        if (suspect.guilty[row])
            *VECTOR_ADD(suspect.ranks) = summary->ranks.items[row].rank;
    }
    suspect.time_ns = suspect_contrast(&suspect, summary, times_ns);
    suspect.visits = suspect_contrast(&suspect, summary, visits);
    find_part(analysis, &suspect);
    free(usages);
    return suspect;
}

void suspect_clear(struct suspect *suspect)
{
    free(suspect->guilty);
    free(suspect->ranks.items);
}
