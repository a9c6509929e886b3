#include "aggregator/analyse/suspect.h"

#include <math.h>
#include <string.h>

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
        if (!isnan(values[row]) && suspect->compared[row]) {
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

/* Of all named parts, the one with the most time per guilty rank, less `weight` times that per
 * other rank; nothing if that is under `least_ns`. */
static struct part largest_part(const struct analysis *analysis, const struct suspect *suspect,
                                double weight, double least_ns)
{
    const struct activities *activities = &analysis->activities;
    double counts[2] = {0};
    for (size_t row = 0; row < analysis->trace->summary->ranks.count; row++)
        counts[suspect->guilty[row]] += suspect->compared[row];
    VECTOR(struct part) sums = {0};
    struct map places = {0};
    VECTOR_EACH (part, activities->parts) {
        if (part->activity != suspect->activity)
            continue;
        size_t place = map_place(&places, map_pair(part->kind, part->name), sums.count);
        if (place == sums.count)
            *VECTOR_ADD(sums) = (struct part){.kind = part->kind, .name = part->name};
        bool guilty = suspect->guilty[trace_primary(analysis->trace, part->rank)->row];
        sums.items[place].time_ns +=
            (int64_t)((guilty ? 1 : -weight) * (double)part->time_ns / fmax(1, counts[guilty]));
    }
    struct part largest = {0};
    VECTOR_EACH (sum, sums) {
        bool named = *trace_text(analysis->trace, sum->name) != '(';
        if (named && (double)sum->time_ns > least_ns && sum->time_ns > largest.time_ns)
            largest = *sum;
    }
    free(sums.items);
    map_clear(&places);
    return largest;
}

/* Works out all that follows from who is guilty. */
static void measure(struct suspect *suspect, const struct analysis *analysis,
                    const struct usage *usages)
{
    const struct summary *summary = analysis->trace->summary;
    double *times_ns = suspect_values(summary, 0);
    double *visits = suspect_values(summary, 0);
    double total_ns = 0;
    double most_ns = 0;
    double on_path_ns = 0;
    double compared = 0;
    suspect->ranks.count = 0;
    suspect->cost_ns = suspect->evident_ns = suspect->others_cost_ns = 0;
    for (size_t row = 0; row < summary->ranks.count; row++) {
        times_ns[row] = (double)usages[row].time_ns;
        visits[row] = (double)usages[row].visits;
        total_ns += times_ns[row];
        most_ns = fmax(most_ns, times_ns[row]);
        on_path_ns += (double)usages[row].critical_ns;
        compared += suspect->compared[row];
        if (suspect->guilty[row])
            *VECTOR_ADD(suspect->ranks) = summary->ranks.items[row].rank;
        if (suspect->guilty[row] || suspect->lateness != LATE_ALWAYS) {
            suspect->cost_ns += usages[row].cost_ns;
            suspect->evident_ns += usages[row].evident_ns;
        } else {
            suspect->others_cost_ns += usages[row].cost_ns;
        }
    }
    suspect->saving_ns = fmax(0, fmax(on_path_ns, most_ns) - total_ns / fmax(1, compared));
    suspect->on_path_share = total_ns > 0 ? on_path_ns / total_ns : 0;
    suspect->time_ns = suspect_contrast(suspect, summary, times_ns);
    double masters = (double)summary->ranks.count - compared;
    suspect->imbalance_ns =
        most_ns * compared - total_ns + (masters > 0 ? most_ns - suspect->time_ns.others : 0);
    suspect->visits = suspect_contrast(suspect, summary, visits);
    /* Samples count CPU time, which is less than the wall time of a rank that shares its core. */
    const double least_share = 0.15;
    struct contrast time_ns = suspect->time_ns;
    suspect->main_part = largest_part(analysis, suspect, 0, least_share * time_ns.guilty);
    suspect->part =
        suspect->lateness == LATE_ALWAYS
            ? largest_part(analysis, suspect, 1, least_share * (time_ns.guilty - time_ns.others))
            : suspect->main_part;
}

struct suspect suspect_examine(const struct analysis *analysis, uint32_t activity)
{
    const struct summary *summary = analysis->trace->summary;
    struct suspect suspect = {.activity = activity,
                              .guilty = memory_array(summary->ranks.count, sizeof(bool)),
                              .compared = memory_array(summary->ranks.count, sizeof(bool))};
    struct usage *usages = usages_of(analysis, activity);
    const double *bins = analysis->activities.all.items[activity].cost_by_phase;
    if (bins)
        memcpy(suspect.cost_by_phase, bins, sizeof suspect.cost_by_phase);
    culprits_find(&suspect, summary, usages);
    measure(&suspect, analysis, usages);
    free(usages);
    return suspect;
}

void suspect_add_sharers(struct suspect *suspect, const struct analysis *analysis, uint64_t *keys)
{
    size_t count = analysis->trace->summary->ranks.count;
    struct map shared = {0};
    for (size_t row = 0; row < count; row++) {
        if (suspect->guilty[row] && keys[row])
            map_set(&shared, keys[row], 1);
    }
    for (size_t row = 0; row < count; row++)
        suspect->guilty[row] |= map_get(&shared, keys[row]) != 0;
    struct usage *usages = usages_of(analysis, suspect->activity);
    measure(suspect, analysis, usages);
    free(usages);
    free(keys);
    map_clear(&shared);
}

void suspect_add_all_work(struct suspect *suspect, const struct analysis *analysis)
{
    const struct activities *activities = &analysis->activities;
    double activity_ns = suspect->time_ns.guilty * (double)suspect->ranks.count;
    double all_ns = activity_ns;
    VECTOR_EACH (usage, activities->usages) {
        if (!activity_is_own_work(&activities->all.items[usage->activity]) ||
            usage->activity == suspect->activity)
            continue;
        if (suspect->guilty[trace_primary(analysis->trace, usage->rank)->row]) {
            suspect->cost_ns += usage->cost_ns;
            suspect->evident_ns += usage->evident_ns;
            all_ns += (double)usage->time_ns;
        } else {
            suspect->others_cost_ns += usage->cost_ns;
        }
    }
    suspect->saving_ns *= all_ns / fmax(1, activity_ns);
    suspect->imbalance_ns *= all_ns / fmax(1, activity_ns);
}

void suspect_discount_jitter(struct suspect *suspect)
{
    double share = suspect->cost_ns / suspect->imbalance_ns;
    /* Larger differences come from how the job communicates, not from jitter. */
    if (suspect->lateness != LATE_ALWAYS || !(share > 0.6 && share < 1.4) ||
        (share < 1 && suspect->others_cost_ns > 2 * suspect->cost_ns))
        return;
    double cost_ns = fmin(suspect->imbalance_ns, suspect->cost_ns + suspect->others_cost_ns);
    suspect->evident_ns *= cost_ns / suspect->cost_ns;
    suspect->cost_ns = cost_ns;
}

void suspect_add_knock_on(struct suspect *suspect, const struct analysis *analysis)
{
    const struct activities *activities = &analysis->activities;
    struct usage(*sums)[2] = memory_array(activities->all.count, sizeof *sums);
    VECTOR_EACH (usage, activities->usages) {
        size_t row = trace_primary(analysis->trace, usage->rank)->row;
        struct usage *sum = &sums[usage->activity][suspect->guilty[row]];
        sum->time_ns += usage->time_ns;
        sum->cost_ns += usage->cost_ns;
        sum->evident_ns += usage->evident_ns;
    }
    double count = (double)suspect->ranks.count;
    double scale = count / ((double)analysis->trace->summary->ranks.count - count);
    for (uint32_t activity = 0; activity < activities->all.count; activity++) {
        const struct usage *others = &sums[activity][0];
        const struct usage *own = &sums[activity][1];
        if (activity == suspect->activity ||
            !activity_is_own_work(&activities->all.items[activity]) ||
            (double)own->time_ns > 1.04 * scale * (double)others->time_ns ||
            own->cost_ns <= 8 * scale * others->cost_ns)
            continue;
        suspect->cost_ns += own->cost_ns;
        suspect->evident_ns += own->evident_ns;
    }
    free(sums);
}

void suspect_clear(struct suspect *suspect)
{
    free(suspect->guilty);
    free(suspect->compared);
    free(suspect->ranks.items);
}
