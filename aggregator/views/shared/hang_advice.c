#include "aggregator/views/shared/hang_advice.h"

#include "aggregator/summary/states.h"
#include "aggregator/views/shared/reasons.h"

#include <string.h>

/* What the open calls of a hang's ranks have in common, which decides the advice. */
struct calls {
    int32_t finalising; /* the first that is in MPI_Finalize or past it, or -1 */
    bool all_send;
    bool all_receive;
    bool have_one_function;
    bool have_one_communicator;
    bool have_tags;
};

static struct calls survey(const struct summary *summary, const struct finding *finding)
{
    struct calls calls = {-1, true, true, true, true, false};
    const struct state_row *first = NULL;
    VECTOR_EACH (step, finding->evidence) {
        const struct state_row *state =
            step->quantity == QUANTITY_BLOCKED_TIME ? states_find(summary, step->rank) : NULL;
        if (!state)
            continue;
        const char *call = summary_text(summary, state->call);
        first = first ? first : state;
        if (calls.finalising < 0 && strcasestr(call, "finalize"))
            calls.finalising = state->rank;
        calls.all_send &= strcasestr(call, "send") && !strstr(call, "recv");
        calls.all_receive &= strstr(call, "MPI_Recv") || strcasestr(call, "probe");
        calls.have_one_function &= state->call == first->call;
        calls.have_one_communicator &= state->communicator == first->communicator;
        calls.have_tags |= state->tag >= 0;
    }
    return calls;
}

static const char *advise_on_mismatch(const struct finding *finding)
{
    name_id function = reasons_evidence(finding, QUANTITY_CALL_SITE).subject;
    return function == finding->place.name
               ? "Give the same root on every rank of the communicator."
               : "Make every rank of the communicator call the same collectives in the same order.";
}

static const char *advise_on_cycle(struct calls calls)
{
    if (calls.all_send)
        return "A send may wait for its receive. Let one side receive first, or use MPI_Sendrecv "
               "or MPI_Isend.";
    if (calls.all_receive)
        return "Nobody has sent yet. Let one side send first, or use MPI_Sendrecv or MPI_Irecv.";
    if (calls.have_one_function && !calls.have_one_communicator && !calls.have_tags)
        return "Make this call on the same communicator on all of these ranks, or take the "
               "communicators in the same order.";
    return "Change the order of these calls, or use MPI_Sendrecv or non-blocking calls.";
}

static const char *advise(const struct finding *finding, struct calls calls)
{
    if (finding->rule == RULE_CALLBACK)
        return "Look at what that callback waits for: MPI cannot go on until it returns.";
    if (finding->rule == RULE_OVERDUE)
        return "Check that the counts and datatypes agree on all ranks. If they do, the call is "
               "slow: look at its size and at the network.";
    if (finding->rule == RULE_ABSENT)
        return "Look at what that rank does after this point: it ended, loops, or needs more time.";
    if (finding->rule == RULE_MISMATCH)
        return advise_on_mismatch(finding);
    if (finding_evidence(finding, QUANTITY_POLLING))
        return "Look again later. If nothing has moved, check that what the polls look for is "
               "ever sent.";
    return finding->rule == RULE_CYCLE
               ? advise_on_cycle(calls)
               : "Check that each receive has a send with its tag and communicator.";
}

char *hang_advice(const struct summary *summary, const struct finding *finding)
{
    struct calls calls = survey(summary, finding);
    if (finding_evidence(finding, QUANTITY_TAG))
        return memory_format("Use the same tag on both sides, or receive the messages in the order "
                             "of their sending.");
    if (finding_evidence(finding, QUANTITY_COMMUNICATOR))
        return memory_format("Send and receive that message on the same communicator.");
    const struct evidence *blocked = finding_evidence(finding, QUANTITY_BLOCKED_TIME);
    const struct rank_row *first = blocked ? summary_rank(summary, blocked->rank) : NULL;
    if (finding->rule == RULE_ABSENT && first && summary_has_own_signal(summary, first))
        return memory_format("Find what ended that rank: its own output may tell, and its node's "
                             "log does if memory ran out.");
    if (finding->rule == RULE_CYCLE && !libraries_have_mpi(summary->facts.libraries))
        return memory_format("Make these calls in the same order on all ranks, and pair each send "
                             "with a receive that is posted meanwhile.");
    if (calls.finalising >= 0 && finding->rule != RULE_CALLBACK)
        return memory_format("Rank %d went to MPI_Finalize without the call that others wait for. "
                             "Add that call; or if the rank gave up after an error, let it call "
                             "MPI_Abort.",
                             calls.finalising);
    return memory_format("%s", advise(finding, calls));
}
