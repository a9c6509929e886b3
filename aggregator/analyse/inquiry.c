#include "aggregator/analyse/inquiry.h"

#include "aggregator/analyse/tally.h"

#include <math.h>

struct contrast inquiry_figure(const struct inquiry *inquiry, enum total_kind kind, name_id name,
                               enum figure figure)
{
    const struct summary *summary = inquiry->trace->summary;
    double *values = suspect_values(summary, 0);
    for (size_t row = 0; row < summary->ranks.count; row++) {
        const struct total_row *total =
            tally_find(summary, summary->ranks.items[row].rank, kind, name);
        if (total)
            values[row] = figure == FIGURE_TIME
                              ? (double)total->total_ns
                              : (double)(figure == FIGURE_COUNT ? total->count : total->amount);
    }
    return inquiry_contrast(inquiry, values);
}

struct contrast inquiry_include_sharers(struct inquiry *inquiry, uint64_t *keys,
                                        double *(*crowding)(const struct trace *trace))
{
    suspect_add_sharers(inquiry->suspect, inquiry->analysis, keys);
    inquiry->suspect->part = inquiry->suspect->main_part;
    return inquiry_contrast(inquiry, crowding(inquiry->trace));
}

void inquiry_add_elsewhere(struct inquiry *inquiry, struct contrast sharers)
{
    if (!isnan(sharers.others))
        text_add(&inquiry->reason, ", against %.3g elsewhere", sharers.others);
    text_add(&inquiry->reason, ".");
}
