#include "aggregator/views/shared/time_use.h"

#include "aggregator/summary/coverage.h"
#include "aggregator/summary/placeholders.h"
#include "aggregator/summary/threads.h"
#include "aggregator/util/signature.h"
#include "aggregator/views/shared/plural.h"

enum {
    NAMED_COUNT = 2
};

/* A smaller share of the ranks' time is not mentioned. */
#define NOTABLE_SHARE 0.01

static int compare_means(const void *left, const void *right)
{
    const struct spread *first = left;
    const struct spread *second = right;
    int order = COMPARE(second->mean_ns, first->mean_ns);
    return order ? order : COMPARE(first->name, second->name);
}

/* Adds the largest of that kind, as shares of all of it. Returns whether there were any. */
static bool add_largest(struct text *text, const struct summary *summary, enum total_kind kind,
                        const char *whole)
{
    spread_vector spreads = summary_window_spreads(summary, kind);
    VECTOR_SORT(spreads, compare_means);
    double all_ns = 0;
    VECTOR_EACH (spread, spreads)
        all_ns += spread->mean_ns;
    size_t named = 0;
    VECTOR_EACH (spread, spreads) {
        if (named == NAMED_COUNT || spread->mean_ns <= NOTABLE_SHARE * all_ns ||
            placeholders_contain(summary, spread->name))
            continue;
        text_add(text, "%s%.0f%%%s in %s", named ? " and " : "; ", 100 * spread->mean_ns / all_ns,
                 named ? "" : whole, signature_shorten(summary_text(summary, spread->name)).words);
        named++;
    }
    free(spreads.items);
    return named > 0;
}

char *time_use_describe(const struct summary *summary)
{
    double window_ns = 0;
    double mpi_ns = 0;
    double gpu_wait_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        window_ns += (double)summary_window_ns(row);
        mpi_ns += (double)row->mpi_ns;
        gpu_wait_ns += (double)row->gpu_wait_ns;
    }
    struct text text = {0};
    if (window_ns <= 0 || summary_gaps(summary).call_ranks)
        return text_release(&text);
    text_add(&text, "%s takes %.0f%% of the time", libraries_name(summary->facts.libraries).words,
             100 * mpi_ns / window_ns);
    if (2 * gpu_wait_ns < window_ns - mpi_ns ||
        !add_largest(&text, summary, TOTAL_KERNEL, " of the kernels' time is"))
        add_largest(&text, summary, TOTAL_HOT_SPOT, " of the sampled work is");
    text_add(&text, ".");
    return text_release(&text);
}

char *time_use_no_finding(const struct summary *summary)
{
    if (summary_gaps(summary).call_ranks)
        return memory_format("No finding: the waiting in calls that were not traced is unknown.");
    bool has_samples = false;
    bool has_kernels = false;
    VECTOR_EACH (total, summary->totals) {
        has_samples |= summary_is_sampled(total->kind);
        has_kernels |= total->kind == TOTAL_KERNEL;
    }
    static const char *const further[2][2] = {{"", " and kernels"},
                                              {" and stacks", ", kernels and stacks"}};
    return memory_format(
        "No finding: no cause of waiting stands out %sin %s of %s calls%s on %s%s.",
        summary->narrowing.words ? "within the selection, " : "",
        text_time((double)coverage_judged_run_ns(summary)).words,
        libraries_name(summary->facts.libraries).words, further[has_samples][has_kernels],
        plural_count(summary->ranks.count, "rank").words,
        summary->facts.complete ? "" : ", as far as the data go");
}

int64_t time_use_joint_saving_ns(const struct summary *summary)
{
    size_t cures = 0;
    VECTOR_EACH (finding, summary->findings)
        cures += finding->saving_ns != UNKNOWN;
    return cures > 1 && !summary->narrowing.words ? summary->facts.joint_saving_ns : UNKNOWN;
}

double time_use_tracer_share(const struct summary *summary)
{
    double window_ns = 0;
    double tracer_ns = 0;
    double *lost_ns = summary_lost_to_writer_ns(summary);
    VECTOR_EACH (row, summary->ranks) {
        const struct thread_row *thread = summary_main_thread(summary, row->rank);
        window_ns += (double)summary_window_ns(row);
        tracer_ns += (double)max_i64(row->tracer_ns, thread ? thread->tracer_ns : 0) +
                     lost_ns[row - summary->ranks.items];
    }
    free(lost_ns);
    return tracer_ns > NOTABLE_SHARE * window_ns ? tracer_ns / window_ns : 0;
}

char *time_use_remarks(const struct summary *summary)
{
    struct text text = {0};
    int64_t joint_ns = time_use_joint_saving_ns(summary);
    double tracer_share = time_use_tracer_share(summary);
    if (joint_ns != UNKNOWN)
        text_add(&text, "All cures together would save %s.", text_time((double)joint_ns).words);
    if (tracer_share > 0)
        text_add(&text, "%srankskew itself took %.0f%% of the ranks' time.", text.length ? " " : "",
                 100 * tracer_share);
    return text_release(&text);
}
