/* Every number by which the diagnosis decides, with its reason. None follows from a theory. Those
 * on who was late were chosen on simulated jobs, and the others on real programs.
 *
 * The late ranks are those of a candidate. Their lead is their mean time in its activity less that
 * of the other ranks. */
#ifndef RANKSKEW_THRESHOLDS_H
#define RANKSKEW_THRESHOLDS_H

/* Comparing two amounts */

/* Below this ratio they count as the same: equal work differs by a few percent between ranks. */
#define SAME_WITHIN 1.05
/* A reason must account for this share of the lead, so that no other can account for more. */
#define EXPLAINS_SHARE 0.5

/* Which activities are examined */

/* The costliest ones. Each takes a pass over all ranks, and a 33rd cannot have cost 3%. */
#define CANDIDATE_LIMIT 32
/* A function or kernel is named from this share of the lead. It is low because samples count CPU
 * time, which is less than the wall time of a rank that shares its core. */
#define PART_SHARE 0.15

/* Which function is named */

/* Of the excess: more than any function beside it can have. */
#define CULPRIT_SHARE 0.55
/* With less than PART_SHARE of the lead, as on a crowded node, a function is still named if its
 * excess is CPU_LEAD_NS and this share of its own time. */
#define OWN_TIME_SHARE (1.0 / 3)
/* A function is a tool that callers share if one caller has this share of its excess, and that
 * share of its time lies elsewhere, where its relative lead is under that part of what it is below
 * that caller. Where no ranks can be compared, the larger share must lie elsewhere. */
#define CALLER_EXCESS_SHARE 0.8
#define ELSEWHERE_SHARE 0.05
#define ELSEWHERE_LEAD_RATIO 0.5
#define ELSEWHERE_SHARE_ALONE 0.25
/* So many shared functions are passed over at most. Each takes a pass over all paths. */
#define SHARED_FUNCTION_LIMIT 16

/* Who was late */

/* Rounds of splitting the ranks into two groups by their time. The limit settles within a few. */
#define SPLIT_ROUNDS 6
/* A rank between the two groups is late too if its time is this far above the mean and it cost this
 * share of what a late rank did. One very slow rank would otherwise hide those that are less so. */
#define RUNNER_UP_TIME_RATIO 1.2
#define RUNNER_UP_COST_SHARE 0.05
/* The spread of the other ranks' times measures chance only if there are this many of them, and
 * this many for each late rank. */
#define SPREAD_LEAST_RANKS 6
#define SPREAD_RANKS_PER_LATE 2
/* Standard deviations. The longest of many ranks is a few above the mean by chance alone. */
#define BEYOND_CHANCE_DEVIATIONS 8
/* Of the others' time. A smaller lead is no reason to blame the same ranks throughout. */
#define LEAST_LASTING_LEAD 0.02
/* The late ranks' share of the activity's cost. Jitter spreads the cost over all ranks, so a lead
 * that is beyond chance needs less. */
#define LASTING_COST_SHARE 0.7
#define CERTAIN_LASTING_COST_SHARE 0.2
/* Ranks take turns if this share of their work is on the critical path, and if the waiters did
 * hardly any of it meanwhile. The ends of a chain overlap a little, so neither is 1. */
#define TURNS_PATH_SHARE 0.8
#define TURNS_LEAD_SHARE 0.95
/* A rank that is late by less than this share of its visit took under a sixth longer, as noise
 * makes it. */
#define FITS_LEAD_SHARE 0.14
/* Ranks without a part in the work wait for it however even it is. So the cost must exceed their
 * idling by this ratio, and the critical path the mean time by that one. */
#define FITS_IDLE_RATIO 1.5
#define FITS_PATH_RATIO 1.12
/* A rank's longest visit over its mean one, which tells fits from even work. Above that share of
 * lead the waiters were at other work, the lead says little, and the larger ratio is needed. */
#define FITS_SPIKE_RATIO 1.12
#define FITS_SPIKE_RATIO_ALONE 1.25
#define OTHER_WORK_LEAD_SHARE 0.4
/* Where the late rank changes, a rank is named from this share of the mean cost, which leaves out
 * those that only jitter. */
#define MOVING_COST_SHARE 0.2

/* What made them late */

/* Of a cost or a lead. From this share on, a pause gets a finding of its own, and so does the work
 * beside it. Smaller parts are within the error of the division. */
#define SEPARATE_COST_SHARE 0.25
/* Findings in one activity. Each takes passes over all ranks, and a fourth would be small. */
#define FINDINGS_PER_ACTIVITY 3
/* Of a rank's window. With fewer states recorded, time that is not off the CPU need not be on it.
 */
#define OBSERVED_SHARE 0.8
/* Where no ranks can be compared and no states are known, samples must cover this share. */
#define SAMPLED_SHARE 0.7
/* Cores of one machine differ by up to about this ratio, through their clocks, caches and
 * neighbours. A smaller lead is more work only if the rank does its other work at full speed... */
#define SLOWER_CORE_RATIO 1.3
/* ...which must be this share of the time, enough to be measured, beside a lead of that ratio. */
#define REMAINING_WORK_SHARE 0.05
#define SELECTIVE_LEAD_RATIO 1.08
/* Bytes a second of the lead. The slowest file systems move more, and a log of progress less. */
#define LEAST_IO_RATE 1e6
/* The same for time that runs in the kernel, which copies far faster. */
#define LEAST_KERNEL_IO_RATE 1e7
/* A lead is that of idle threads if they idle for this much more of the time than on other ranks.
 */
#define IDLE_SHARE_LEAD 0.15

/* One cause, one finding */

/* With this share of the ranks' lead in all of their work, an activity is all that the cure needs.
 * With CULPRIT_SHARE it is still what the finding names. */
#define WHOLE_LEAD_SHARE 0.9
/* Activities whose cures are replayed one by one, each of which takes a pass over the graph. */
#define CURED_ACTIVITY_LIMIT 4

/* Findings on the job as a whole */

/* Jitter is on all paths if the remaining work causes this share as much waiting, for its length.
 */
#define NOISE_COST_RATIO 0.4
/* Two ranks run different code if less than this share of their time is in common, and the same
 * code from that share on. Ranks of two roles still share some packing and bookkeeping. */
#define OTHER_ROLE_OVERLAP 0.25
#define SAME_ROLE_OVERLAP 0.5
/* With less than this share of the other role's work, a rank is a master, which is meant to idle.
 */
#define ROLE_WORK_SHARE 0.1
/* Of a team's time. Fork, join and short serial parts take up to about this much in good programs.
 */
#define IDLE_THREADS_SHARE 0.2
/* A thread also idles while another has no CPU. So samples must show uneven work, of this share of
 * the busier thread's. */
#define UNEVEN_THREADS_SHARE 0.15
/* Of all ranks' time: three times what even runs of real programs spend in transfers on one node.
 * Where ranks compete for CPUs, a transfer also lasts while its peer has none. */
#define TRANSFER_SHARE 0.15
#define CONTENDED_TRANSFER_SHARE 0.5
/* Networks and shared memory reach half of their bandwidth at about this size. */
#define LARGE_TRANSFER_BYTES 16384
/* A transfer that takes longer than these allow, the second in bytes a second, was held up by
 * something other than the network. */
#define LONGEST_LATENCY_NS 1e6
#define LEAST_BANDWIDTH 1e7
/* A rank that keeps up is still sick if it lacks a CPU for this much more of its work than the
 * others do, or if its passes take that many times as long, and are nearly as much fewer. So
 * many passes make their mean sure. */
#define SICK_PREEMPTED_SHARE 0.2
#define SICK_PASS_RATIO 1.3
#define SICK_FEWER_PASSES_RATIO 1.2
#define SICK_LEAST_PASSES 20
/* A rank that lacks its CPU for less of its work does not compete for one. */
#define WELL_PREEMPTED_SHARE 0.1
/* Of the run. A GPU that is less busy serves its ranks with little queueing. */
#define BUSY_GPU_SHARE 0.5

/* Confidence */

/* High confidence needs a cost of this share of all ranks' time, well clear of what chance makes,
 * and a reason that accounts for that share of the lead. */
#define CONFIDENT_COST_SHARE 0.08
#define CONFIDENT_EXPLAINS_SHARE 0.75
/* Running time alone shows more work beyond doubt from this ratio on. A core whose sibling is busy
 * can be nearly that much slower. */
#define CONFIDENT_WORK_RATIO 1.75

/* What is worth a finding. Shares are of the time of all ranks together. */

/* Below these, a cure would hardly show beside the differences between two runs. Changing ranks
 * need more, since noise looks like them. The lead is a ratio to the others' time. */
#define LASTING_SHARE 0.03
#define LASTING_LEAD_RATIO 1.04
#define MOVING_SHARE 0.05
/* The same where ranks compete for CPUs: the scheduler alone makes differences of this size. */
#define CONTENDED_LASTING_SHARE 0.08
#define CONTENDED_LASTING_LEAD_RATIO 1.25
#define CONTENDED_MOVING_SHARE 0.30
/* Where most ranks cause waiting at this rate, the cores' speeds vary, and some stay slow for a
 * whole short run. A lasting lead then needs SLOWER_CORE_RATIO. */
#define RESTLESS_SHARE 0.10
/* Time in calls that is not waiting is the least certain figure, and often a master's proper job.
 */
#define IN_CALL_SHARE 0.10
/* About one time slice, which any rank may lose once. */
#define LEAST_COST_PER_RANK_NS 3e6
/* Of the cost: most of it must come from waits that no error of the clocks could explain. */
#define EVIDENT_SHARE 0.5
/* The scheduler cannot make a rank compute, so a lead in sampled CPU time holds under contention.
 * It must be several samples long, and this share of the lead in wall time. */
#define CPU_LEAD_NS 50e6
#define CPU_LEAD_SHARE (1.0 / 3)

/* Whether ranks compete for CPUs */

/* A rank with a core of its own is preempted a few dozen times a second, mostly by our writer. */
#define MANY_PREEMPTIONS_HZ 400
/* Against other programs, it loses whole time slices: fewer, but this much of its time. */
#define STARVED_SHARE 0.3
/* Of the ranks. With fewer, it is those ranks' own trouble and not the job's. */
#define CONTENDED_RANK_SHARE 0.5

/* The rules */

/* A phase holds this share of the cost, which leaves room for jitter outside it. */
#define PHASE_COST_SHARE 0.85
/* Without the time that it lost, a phase is under this share of the run, or it is the rule and not
 * the exception. With that time it is under the second, so that something lies outside it. */
#define PHASE_RUN_SHARE 0.5
#define PHASE_RUN_SHARE_WITH_LOSS 0.85
/* A span with more of a kernel's launches is no phase of it, however long the start-up before. */
#define PHASE_LAUNCH_SHARE 0.6
/* From this ratio of ranks to a core or GPU the sharing is uneven: one more among ten. */
#define CROWDED_RATIO 1.1
/* A node that is this many times slower is less likely than more work. */
#define SLOWEST_NODE_RATIO 3
/* How many of the most uneven kernels are compared. Each takes a pass over all ranks. */
#define COMPARED_KERNELS 16
/* A slower device slows every kernel. The remaining ones rule it out if they take this share of
 * the kernel's time, enough to be measured, and have under that share of its slowdown. */
#define REMAINING_KERNELS_TIME_SHARE 0.2
#define REMAINING_KERNELS_SLOWDOWN_SHARE 0.2
/* Percent of the time. Busy GPUs are all throttled now and then, so a smaller lead is no evidence.
 */
#define THROTTLING_LEAD_PERCENT 5

#endif
