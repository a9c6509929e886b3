/* Lists a job's nodes and GPUs, and marks those that a finding could be the fault of. */
#include "aggregator/fleet/job.h"
#include "aggregator/summary/findings.h"
#include "common/base/ranklist.h"

enum blame {
    BLAME_NONE,
    BLAME_NODE,
    BLAME_GPU,
};

/* For one rank: the largest loss that its node and its GPUs may have caused, or NOT_LATE. */
struct rank_blame {
    int32_t node_loss;
    int32_t gpu_loss;
};

/* Hardware is cleared where the evidence proves that the program or its placement is the cause.
 * More CPU time proves nothing, since a slower core takes more too. */
static enum blame blame_of(const struct finding *finding)
{
    bool is_on_gpu = finding->place.kind == PLACE_GPU_WAIT || finding->place.part == PLACE_KERNEL ||
                     finding->place.part == PLACE_COPY;
    if (finding->when == WHEN_MOVING || finding->rule == RULE_OUT_OF_STEP)
        return BLAME_NONE;
    switch (finding->kind) {
    case FINDING_SLOWER_DEVICE:
        return BLAME_GPU;
    case FINDING_SLOWER_NODE:
    case FINDING_PREEMPTED:
    case FINDING_BLOCKED:
    case FINDING_IO:
    case FINDING_NEVER_ARRIVED:
        return BLAME_NODE;
    case FINDING_UNEXPLAINED:
    case FINDING_ONE_PHASE:
        return is_on_gpu ? BLAME_GPU : BLAME_NODE;
    case FINDING_MORE_WORK:
        return finding->rule == RULE_MORE_CPU_TIME || finding->rule == RULE_WHOLE_NODES
                   ? BLAME_NODE
                   : BLAME_NONE;
    default:
        return BLAME_NONE;
    }
}

/* Goes through the rows of the ranks in a list such as "0-3,8". It starts as {summary, list}. */
struct listed_rows {
    const struct summary *summary;
    const char *list;
    int64_t next;
    int64_t end;
};

static const struct rank_row *next_row(struct listed_rows *rows)
{
    const struct rank_row *row = NULL;
    while (!row) {
        int32_t first = 0;
        int32_t last = 0;
        if (rows->next < rows->end) {
            row = summary_rank(rows->summary, (int32_t)rows->next++);
        } else if (ranklist_next(&rows->list, &first, &last)) {
            rows->next = first;
            rows->end = min_i64((int64_t)last + 1, rows->summary->facts.size);
        } else {
            break;
        }
    }
    return row;
}

/* Takes and returns places in the job's losses, which are sorted with the largest first. */
static int32_t larger_loss(int32_t first, int32_t second)
{
    return first == NOT_LATE || (second != NOT_LATE && second < first) ? second : first;
}

/* For each of the summary's ranks. The caller frees it. */
static struct rank_blame *blame_ranks(const struct fleet_job *job, const struct summary *summary)
{
    struct rank_blame *blames = memory_array(summary->ranks.count, sizeof *blames);
    for (size_t row = 0; row < summary->ranks.count; row++)
        blames[row] = (struct rank_blame){NOT_LATE, NOT_LATE};
    for (size_t index = 0; index < job->losses.count; index++) {
        struct finding finding = findings_get(summary, job->losses.items[index].finding);
        enum blame blame = blame_of(&finding);
        struct listed_rows rows = {.summary = summary,
                                   .list = summary_text(summary, finding.ranks)};
        for (const struct rank_row *row; blame != BLAME_NONE && (row = next_row(&rows));) {
            struct rank_blame *own = &blames[row - summary->ranks.items];
            int32_t *loss = blame == BLAME_GPU ? &own->gpu_loss : &own->node_loss;
            *loss = larger_loss(*loss, (int32_t)index);
        }
        finding_clear(&finding);
    }
    return blames;
}

/* `use` is a unit as one rank sees it, with that rank as its position. A unit's lowest rank must
 * come first. */
static void add_use(struct fleet_job *job, struct map *places, struct unit use)
{
    size_t place = map_place(places, map_pair(use.host, use.device), job->units.count);
    if (place == job->units.count) {
        *VECTOR_ADD(job->units) = use;
        job->nodes += !use.device;
        job->gpus += use.device != 0;
    }
    struct unit *unit = &job->units.items[place];
    unit->loss = larger_loss(unit->loss, use.loss);
    if (use.position == job->ranks - 1 && unit->position != POSITION_FIRST)
        unit->position = POSITION_LAST;
}

void units_find(struct fleet_job *job, const struct summary *summary, struct names *names)
{
    struct rank_blame *blames = blame_ranks(job, summary);
    struct map places = {0};
    VECTOR_EACH (row, summary->ranks)
        add_use(job, &places,
                (struct unit){names_add(names, summary_host(summary, row)), 0, row->rank,
                              blames[row - summary->ranks.items].node_loss});
    VECTOR_EACH (device, summary->devices) {
        name_id host =
            names_add(names, summary_text(summary, summary->nodes.items[device->node].host));
        name_id address = names_add(names, summary_text(summary, device->address));
        struct listed_rows rows = {.summary = summary,
                                   .list = summary_text(summary, device->ranks)};
        for (const struct rank_row *row; address && (row = next_row(&rows));)
            add_use(job, &places,
                    (struct unit){host, address, row->rank,
                                  blames[row - summary->ranks.items].gpu_loss});
    }
    if (summary_gaps(summary).kernel_ranks)
        job->gpus = UNKNOWN;
    map_clear(&places);
    free(blames);
}
