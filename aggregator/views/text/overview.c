/* The few lines that say how well the job ran. */
#include "aggregator/summary/coverage.h"
#include "aggregator/summary/threads.h"
#include "aggregator/util/text.h"
#include "aggregator/views/shared/plural.h"
#include "aggregator/views/shared/reasons.h"
#include "aggregator/views/text/views.h"

#include <math.h>
#include <string.h>

static struct phrase percent(double fraction)
{
    struct phrase phrase = {"unknown"};
    if (!isnan(fraction))
        snprintf(phrase.words, sizeof phrase.words, "%.0f%%", 100 * fraction);
    return phrase;
}

static struct phrase off_by(double fraction)
{
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%.1f%% off", 100 * fraction);
    return phrase;
}

static void print_efficiencies(const struct terminal *terminal, const struct summary *summary)
{
    const struct job_facts *facts = &summary->facts;
    if (coverage_lacks_efficiency(summary))
        terminal_line(terminal, "Efficiency  unknown, since not all communication was traced");
    else if (facts->uses_mpi)
        terminal_line(terminal, "Efficiency  parallel %s = load balance %s x communication %s",
                      percent(facts->parallel_efficiency).words, percent(facts->load_balance).words,
                      percent(facts->communication_efficiency).words);
    else
        terminal_line(terminal, "Efficiency  no MPI was traced; load balance %s by run time",
                      percent(facts->load_balance).words);
    if (!isnan(facts->transfer_efficiency))
        terminal_line(terminal, "            communication = serialisation %s x transfer %s",
                      percent(facts->serialisation_efficiency).words,
                      percent(facts->transfer_efficiency).words);
    if (facts->replay_error > REPLAY_ERROR_NOTED)
        terminal_line(terminal, "Replay      %s the measured run, %s",
                      isinf(facts->replay_error) ? "could not follow"
                                                 : off_by(facts->replay_error).words,
                      summary_trusts_replay(facts) ? "and savings are as uncertain"
                                                   : "so no saving is predicted");
    if (!isnan(facts->thread_efficiency))
        terminal_line(
            terminal,
            "Threads     efficiency %s: OpenMP's teams idled for the rest of the time outside MPI",
            percent(facts->thread_efficiency).words);
    char *blind = summary_ranks_with_gap(summary, TOTAL_KERNEL);
    if (*blind)
        terminal_line(terminal, "Devices     unknown: not all kernels of %s were recorded",
                      text_ranks(blind).words);
    free(blind);
    if (!isnan(facts->device_load_balance))
        terminal_line(terminal, "Devices     load balance %s, communication %s, orchestration %s",
                      percent(facts->device_load_balance).words,
                      percent(facts->device_communication).words,
                      percent(facts->device_orchestration).words);
}

static int compare_useful(const void *left, const void *right)
{
    const struct rank_row *first = left;
    const struct rank_row *second = right;
    int order = COMPARE(second->useful_ns, first->useful_ns);
    return order ? order : COMPARE(first->rank, second->rank);
}

static void print_extremes(const struct terminal *terminal, const struct summary *summary)
{
    size_t count = summary->ranks.count;
    struct rank_row *rows =
        memcpy(memory_array(count, sizeof *rows), summary->ranks.items, count * sizeof *rows);
    qsort(rows, count, sizeof *rows, compare_useful);
    for (size_t end = 0; end < min_u64(count, 2); end++) {
        struct text line = {0};
        for (size_t index = 0; index < max_u64(1, min_u64(count / 2, 2)); index++) {
            const struct rank_row *row = &rows[end ? count - 1 - index : index];
            size_t whole = line.length;
            text_add(&line, "%srank %d on %s, %s", index ? "; " : "", row->rank,
                     summary_host(summary, row), text_time((double)row->useful_ns).words);
            if (index == 0)
                text_add(&line, summary->facts.uses_mpi ? " outside %s" : " of run time",
                         libraries_name(summary->facts.libraries).words);
            if (index == 0 && row->gpu_wait_ns)
                text_add(&line, " (%s blocked on the GPU)",
                         text_time((double)row->gpu_wait_ns).words);
            if (index && strlen("Slowest     ") + line.length > terminal->width)
                line.data[whole] = '\0';
        }
        terminal_line(terminal, "%s     %s", end ? "Fastest" : "Slowest", line.data);
        free(line.data);
    }
    free(rows);
}

/* Ranks that caused this share of what the worst one did are named with it. */
#define TIED_SHARE 0.98

/* Adds who caused the most waiting. It sums the causes, because in a narrowed summary the late rank
 * may have no row. */
static void add_worst(struct text *line, const struct summary *summary)
{
    uint64_t most_ns = 0;
    struct map sums_ns = {0};
    VECTOR_EACH (cause, summary->causes) {
        uint64_t sum_ns =
            map_get(&sums_ns, (uint64_t)cause->rank) + (uint64_t)cause->caused_wait_ns;
        map_set(&sums_ns, (uint64_t)cause->rank, sum_ns);
        most_ns = max_u64(most_ns, sum_ns);
    }
    rank_vector worst = {0};
    bool is_selected = false;
    VECTOR_EACH (cause, summary->causes) {
        if ((double)map_get(&sums_ns, (uint64_t)cause->rank) <= TIED_SHARE * (double)most_ns)
            continue;
        *VECTOR_ADD(worst) = cause->rank;
        is_selected |= summary_rank(summary, cause->rank) != NULL;
    }
    char *list = text_rank_list(&worst);
    bool is_tie = strpbrk(list, ",-");
    if (*list)
        text_add(line, "; %s%s caused the most, %s%s%s", text_ranks(list).words,
                 is_selected ? "" : ", not selected,", is_tie ? "up to " : "",
                 text_time((double)most_ns).words, is_tie ? " each" : "");
    free(list);
    free(worst.items);
    map_clear(&sums_ns);
}

static void print_waiting(const struct terminal *terminal, const struct summary *summary)
{
    double waited_ns = 0;
    double mpi_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        waited_ns += (double)row->waited_ns;
        mpi_ns += (double)(row->mpi_ns - row->past_cap_mpi_ns);
    }
    if (waited_ns <= 0)
        return;
    struct text line = {0};
    text_add(&line, "%s of the %s in %s%s", text_time(waited_ns).words, text_time(mpi_ns).words,
             libraries_name(summary->facts.libraries).words,
             coverage_has_windows(summary)         ? " within the windows"
             : summary_gaps(summary).has_only_sums ? " before the cap"
                                                   : "");
    double open_ns = 0;
    VECTOR_EACH (state, summary->states)
        open_ns += (double)state->waited_ns;
    if (open_ns > 0)
        text_add(&line, ", %s in open calls", text_time(open_ns).words);
    add_worst(&line, summary);
    terminal_paragraph(terminal, "Waiting     ", line.data, 2);
    free(line.data);
}

/* MPI_Finalize lies outside the window. It gets a line if it exceeds this time, and this share of
 * the window. */
#define NOTABLE_END_NS (100 * NS_PER_MS)
#define NOTABLE_END_SHARE 0.05

static void print_finalize(const struct terminal *terminal, const struct summary *summary)
{
    const struct total_row *longest = NULL;
    int64_t least_ns =
        max_i64(NOTABLE_END_NS, (int64_t)(NOTABLE_END_SHARE * (double)summary->facts.window_ns));
    VECTOR_EACH (total, summary->totals) {
        if (total->kind == TOTAL_CALL && total->recorded.total_ns > least_ns &&
            strcasestr(summary_text(summary, total->name), "finalize")) {
            longest = total;
            least_ns = total->recorded.total_ns;
        }
    }
    if (longest)
        terminal_line(terminal, "Afterwards  up to %s in %s (rank %d), which the figures leave out",
                      text_time((double)least_ns).words, summary_text(summary, longest->name),
                      longest->rank);
}

/* Off-CPU time below this share of any rank's is not worth a line. */
#define NOTABLE_SHARE 0.02

/* A finding counts the time off the CPU only in the code that it is about. */
static void add_part_of_finding(struct text *line, const struct summary *summary, int32_t rank,
                                enum quantity quantity, int64_t all_ns)
{
    struct phrase only_rank = text_count((uint64_t)rank);
    for (size_t index = 0; index < summary->findings.count; index++) {
        if (strcmp(summary_text(summary, summary->findings.items[index].ranks), only_rank.words) !=
            0)
            continue;
        struct finding finding = findings_get(summary, index);
        double part_ns = reasons_evidence(&finding, quantity).value;
        finding_clear(&finding);
        if (text_reads_longer((double)all_ns, part_ns)) {
            text_add(line, " in all, of which finding %zu has %s", index + 1,
                     text_time(part_ns).words);
            return;
        }
    }
}

static void print_states(const struct terminal *terminal, const struct summary *summary)
{
    static const char *const words[] = {"preempted", "blocked"};
    struct text line = {0};
    for (size_t state = 0; state < COUNT_OF(words); state++) {
        const struct thread_row *worst = NULL;
        int64_t most_ns = 0;
        double sum_ns = 0;
        double observed_ns = 0;
        VECTOR_EACH (row, summary->threads) {
            if (row->thread || row->running_ns == UNKNOWN)
                continue;
            int64_t time_ns = state ? row->blocked_ns : row->preempted_ns;
            worst = time_ns > most_ns ? row : worst;
            most_ns = max_i64(most_ns, time_ns);
            sum_ns += (double)time_ns;
            observed_ns += (double)thread_row_observed_ns(row);
        }
        if (!worst || (double)most_ns <= NOTABLE_SHARE * (double)thread_row_observed_ns(worst))
            continue;
        text_add(&line, "%s%s %s, most on rank %d (%s", line.length ? "; " : "", words[state],
                 percent(sum_ns / observed_ns).words, worst->rank,
                 text_time((double)most_ns).words);
        add_part_of_finding(&line, summary, worst->rank,
                            state ? QUANTITY_OFF_CPU_TIME : QUANTITY_PREEMPTED_TIME, most_ns);
        text_add(&line, ")");
    }
    if (line.length)
        terminal_paragraph(terminal, "Off CPU     ", line.data, 2);
    free(line.data);
}

/* Devices that share a socket have no energy of their own, but the socket's is in the job's. */
static size_t count_metered_devices(const struct summary *summary)
{
    bool *in_socket = memory_array(summary->devices.count, sizeof *in_socket);
    VECTOR_EACH (counter, summary->counters) {
        if (counter->device >= 0 && (size_t)counter->device < summary->devices.count &&
            strcmp(summary_text(summary, counter->name), "gpu_socket_power") == 0)
            in_socket[counter->device] = true;
    }
    size_t count = 0;
    for (size_t device = 0; device < summary->devices.count; device++)
        count += in_socket[device] || !isnan(summary->devices.items[device].energy_j);
    free(in_socket);
    return count;
}

static void print_placement(const struct terminal *terminal, const struct summary *summary)
{
    int64_t bound_ns = 0;
    size_t unbounded_nodes = 0;
    size_t metered_nodes = 0;
    size_t metered_devices = count_metered_devices(summary);
    VECTOR_EACH (node, summary->nodes) {
        bound_ns = max_i64(bound_ns, node->clock_bound_ns);
        unbounded_nodes += node->clock_bound_ns == UNKNOWN;
        metered_nodes += isnan(node->energy_j) ? 0 : 1;
    }
    if (bound_ns > 0 && unbounded_nodes)
        terminal_line(terminal, "Clocks      aligned to within %s at the start on %zu of %zu nodes",
                      text_time((double)bound_ns).words, summary->nodes.count - unbounded_nodes,
                      summary->nodes.count);
    else if (bound_ns > 0)
        terminal_line(terminal, "Clocks      aligned to within %s at the start",
                      text_time((double)bound_ns).words);
    double energy_j = summary->facts.energy_j;
    if (isnan(energy_j))
        return;
    static const char *const units[] = {"J", "kJ", "MJ", "GJ"};
    int unit = (energy_j >= 1e3) + (energy_j >= 1e6) + (energy_j >= 1e9);
    struct text meters = {0};
    if (metered_devices)
        text_add(&meters, "%s%s", plural_count(metered_devices, "GPU").words,
                 metered_nodes ? " and " : "");
    if (metered_nodes)
        text_add(&meters, "the CPUs of %zu of %s", metered_nodes,
                 plural_count(summary->nodes.count, "node").words);
    terminal_line(terminal, "Energy      %.4g %s, in %s, whoever used them",
                  energy_j / pow(1000, unit), units[unit], meters.data ? meters.data : "all");
    free(meters.data);
}

void overview_print(const struct terminal *terminal, const struct summary *summary)
{
    print_efficiencies(terminal, summary);
    if (!summary_gaps(summary).call_ranks)
        print_extremes(terminal, summary);
    print_waiting(terminal, summary);
    print_finalize(terminal, summary);
    print_states(terminal, summary);
    print_placement(terminal, summary);
}
