#include "aggregator/views/shared/advice.h"

#include "aggregator/views/shared/reasons.h"

/* In a next step, these stand for the finding's place and its first rank's host. */
#define PLACE "\1"
#define HOST "\2"

struct advice {
    const char *cure;
    const char *next_step;
};

static const struct advice by_kind[FINDING_KIND_COUNT] = {
    [FINDING_TRACER] =
        {"a run without it",
         "Change nothing in the program. Record with a larger --buffer-size, or to a faster disk."},
    [FINDING_SERIALISATION] = {"working side by side",
                               "Break the chain around " PLACE
                               ": send before computing, or use non-blocking or collective calls."},
    [FINDING_UNEXPLAINED] =
        {"removing the delay",
         "Remove what keeps the GPU's work from being recorded; a note names it."},
    [FINDING_ONE_PHASE] = {"balancing", "Look at what gives these ranks more to do in " PLACE
                                        " during that phase, and spread it."},
    [FINDING_MOVING_STRAGGLER] = {"balancing each step",
                                  "Share out " PLACE
                                  " anew as the work moves, or synchronise less often."},
    [FINDING_MORE_WORK] = {"balancing", "Give these ranks less of " PLACE
                                        ", or turn on the program's load balancing."},
    [FINDING_DIFFERENT_CODE] = {"the others' code",
                                "Check that every node loads the same build of " PLACE
                                ", made for its GPU."},
    [FINDING_SHARED_GPU] =
        {"spreading the ranks",
         "Spread the ranks evenly over the GPUs, for example with srun --gpu-bind."},
    [FINDING_SLOWER_DEVICE] =
        {"a device like the others",
         "Run again without that device; if the lag goes with it, report it to the site."},
    [FINDING_SHARED_CORE] =
        {"a CPU for each",
         "Bind each rank to CPUs of its own, for example with srun --cpu-bind=cores."},
    [FINDING_SLOWER_NODE] =
        {"a node like the others",
         "Run again without that node; if the lag goes with it, report it to the site."},
    [FINDING_BLOCKED] =
        {"removing the delay",
         "Find what " PLACE
         " waits for, such as a queue, a pipe or a timer, and have that ready earlier."},
    [FINDING_IO] = {"hiding the I/O", "Do the I/O of " PLACE
                                      " in the background, less often, or spread over the ranks."},
    [FINDING_PREEMPTED] =
        {"a free CPU", "Change nothing in the program. Find what else runs on those CPUs of " HOST
                       ", and check the binding and CPU quota."},
    [FINDING_NOISE] = {"a quiet machine", "Change nothing in the program. Use whole nodes, bind "
                                          "the ranks, and leave a core to the system."},
    [FINDING_GARBAGE_COLLECTION] =
        {"collecting in step",
         "Call gc.disable(), and gc.collect() at the same step on all ranks."},
    [FINDING_THREAD_IMBALANCE] = {"using all threads",
                                  "Spread " PLACE
                                  " over the threads, or run more ranks with fewer threads each."},
    [FINDING_ROLES] = {"sharing both roles",
                       "No other split of these ranks is better: let all of them do both kinds of "
                       "work, or move work out of " PLACE "."},
    [FINDING_LOCK] = {"working outside the lock",
                      "Move " PLACE " out of the lock, or take a shared lock."},
    [FINDING_NO_PROGRESS] = {"letting it progress", "Call MPI_Test now and then during " PLACE
                                                    ", or turn on MPI's asynchronous progress."},
    [FINDING_LATENCY_BOUND] = {"transfers that took no time",
                               "Batch the calls of " PLACE
                               " into fewer and larger ones, or run on fewer ranks."},
    [FINDING_BANDWIDTH_BOUND] = {"transfers that took no time",
                                 "Send less in " PLACE ", or overlap its transfers with work."},
};

/* Where a rule has advice other than its kind's. */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each entry has a designator. */
static const char *const by_rule[RULE_COUNT] = {
    [RULE_INSIDE_TRACER] =
        "Change nothing in the program. Record fewer calls, or judge by a run without rankskew.",
    [RULE_WRITER_CPU] = "Change nothing in the program. Give each rank a further CPU for the "
                        "writer, or judge by a longer run.",
    [RULE_WHOLE_NODES] = "Run again with the nodes in another order. If the lag stays with the "
                         "ranks, give them less of " PLACE ".",
    [RULE_SLOWER_THROUGHOUT] = "Run again with the ranks on other CPUs, to see whether the lag "
                               "stays with the rank or with the CPU.",
    [RULE_SLOWER_PASSES] = "Run again without " HOST
                           ", to see whether the slow passes stay with the rank or with the node.",
    [RULE_OUT_OF_STEP] =
        "Look in the timeline for why the ranks do not run " PLACE " at the same time.",
    [RULE_INSIDE_CALL] = "Compare the sizes and datatypes that the ranks pass to " PLACE
                         ", and check the network of " HOST ".",
    [RULE_NO_EVIDENCE] = "Record again with stacks and the states of threads; rankskew doctor says "
                         "what keeps them off.",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* Of a finding on roles, if another split of the ranks is better. Otherwise 0. */
static double better_count(const struct finding *finding)
{
    const struct evidence *best = finding_evidence(finding, QUANTITY_BEST_RANKS);
    return best && best->value != reasons_evidence(finding, QUANTITY_RANKS).value ? best->value : 0;
}

char *advice_next_step(const struct summary *summary, const struct finding *finding,
                       const char *place)
{
    if (better_count(finding) > 0)
        return memory_format("Give %s to the role that runs %s, and %.0f to the other.",
                             reasons_count(better_count(finding), "rank").words, place,
                             reasons_evidence(finding, QUANTITY_BEST_RANKS).others);
    const char *words =
        by_rule[finding->rule] ? by_rule[finding->rule] : by_kind[finding->kind].next_step;
    struct text text = {0};
    for (; words && *words; words++) {
        if (*words == *PLACE || *words == *HOST)
            text_add(&text, "%s", *words == *PLACE ? place : summary_text(summary, finding->host));
        else
            text_add(&text, "%c", *words);
    }
    return text_release(&text);
}

const char *advice_cure(const struct finding *finding)
{
    if (better_count(finding) > 0)
        return "the best split, if each role's work divides evenly,";
    return by_kind[finding->kind].cure ? by_kind[finding->kind].cure : "its cure";
}
