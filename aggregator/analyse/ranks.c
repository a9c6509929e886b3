/* Each rank's window, where its time went, and the efficiencies that follow. */
#include "aggregator/analyse/analysis.h"
#include "aggregator/analyse/tally.h"

#include <math.h>

/* The pass over one process. */
struct account {
    struct trace *trace;
    struct tally *tally;
    struct process *process;
    struct rank_row *row; /* the rank's for a primary process, and a spare one for others */
    struct map *wait_pairs;
    struct map open_regions; /* from a thread and a depth to 1 + the row that began it */
    name_id pattern_names[PATTERN_COUNT];
    int64_t paused_since_ns; /* or UNKNOWN */
    int64_t all_paused_ns;   /* inside the window or not */
    bool finalising;
    bool finalised;
};

static void count_wait(struct account *account, const struct event *event)
{
    struct summary *summary = account->trace->summary;
    int32_t late = trace_process(account->trace, event->cause)->rank;
    struct total_row *total = tally_row(account->tally, account->row->rank, TOTAL_WAIT,
                                        account->pattern_names[event->pattern]);
    total->count += !(event->flags & EVENT_CONTINUED);
    total->total_ns += event->wait_ns;
    account->row->waited_ns += event->wait_ns;
    size_t place =
        map_place(account->wait_pairs, map_pair((uint32_t)account->row->rank, (uint32_t)late),
                  summary->waits.count);
    if (place == summary->waits.count)
        *VECTOR_ADD(summary->waits) = (struct wait_row){.waiter = account->row->rank, .late = late};
    summary->waits.items[place].count += !(event->flags & EVENT_CONTINUED);
    summary->waits.items[place].wait_ns += event->wait_ns;
}

static void count_call(struct account *account, const struct event *event)
{
    const struct operation *operation = trace_operation(account->trace, event);
    bool is_main = event->thread == account->process->main_thread;
    if (is_main && operation->kind != OPERATION_LIFETIME)
        account->row->mpi_ns += event_inside_ns(event);
    if (event->flags & ROW_UNFINISHED) {
        if (!account->trace->restored && (is_main || !account->row->open_call))
            account->row->open_call = operation->name;
        return;
    }
    struct total_row *total =
        tally_row(account->tally, account->row->rank, TOTAL_CALL, operation->name);
    if (!(event->flags & EVENT_CONTINUED)) {
        total->count += event->action == ACTION_POLLS ? event->polls : 1;
        total->amount += action_moves_data(event->action) ? event->bytes : 0;
    }
    total->total_ns += event_inside_ns(event);
    total->wait_ns += event->wait_ns;
    if (is_main && event->wait_ns)
        count_wait(account, event);
}

static int64_t paused_until_ns(const struct account *account, int64_t time_ns)
{
    bool paused = account->paused_since_ns != UNKNOWN;
    return account->all_paused_ns + (paused ? max_i64(0, time_ns - account->paused_since_ns) : 0);
}

static void begin_region(struct account *account, uint64_t key, struct event *begin)
{
    map_set(&account->open_regions, key, (uint64_t)(begin - account->process->events) + 1);
    /* Borrowed until the end, which leaves the pauses between the two out of the total. */
    begin->region_ns = paused_until_ns(account, begin->entry_ns);
}

static void end_region(struct account *account, uint64_t key, int64_t end_ns)
{
    uint64_t begun = map_get(&account->open_regions, key);
    if (!begun)
        return;
    struct event *begin = &account->process->events[begun - 1];
    struct total_row *total =
        tally_row(account->tally, account->row->rank, TOTAL_REGION, begin->region);
    total->count += !(begin->flags & EVENT_CONTINUED);
    total->total_ns +=
        end_ns - begin->entry_ns - (paused_until_ns(account, end_ns) - begin->region_ns);
    begin->region_ns = end_ns - begin->entry_ns;
    map_set(&account->open_regions, key, 0);
}

static void follow_window(struct account *account, const struct event *event)
{
    struct rank_row *row = account->row;
    bool unfinished = event->flags & ROW_UNFINISHED;
    if (event->action == ACTION_INIT) {
        row->start_ns = event->exit_ns;
        row->paused_ns = 0;
        row->gpu_wait_ns = 0;
    } else if (event->action == ACTION_FINALIZE) {
        row->end_ns = event->entry_ns;
        account->finalising = true;
        account->finalised = !unfinished;
    } else if (account->finalising) {
        return;
    } else if (event->action == ACTION_PAUSE) {
        account->paused_since_ns = event->entry_ns;
    } else if (event->action == ACTION_RESUME && account->paused_since_ns != UNKNOWN) {
        row->paused_ns += event->entry_ns - max_i64(account->paused_since_ns, row->start_ns);
        account->all_paused_ns = paused_until_ns(account, event->entry_ns);
        account->paused_since_ns = UNKNOWN;
    } else if (event->action == ACTION_GPU_WAIT && event->thread == account->process->main_thread) {
        row->gpu_wait_ns += event_inside_ns(event);
    }
}

static void follow_known_window(struct account *account, const struct event *event)
{
    struct rank_row *row = account->row;
    if (event->action == ACTION_PAUSE) {
        account->paused_since_ns = event->entry_ns;
    } else if (event->action == ACTION_RESUME) {
        account->all_paused_ns = paused_until_ns(account, event->entry_ns);
        account->paused_since_ns = UNKNOWN;
    } else if (event->action == ACTION_GPU_WAIT && event->thread == account->process->main_thread) {
        row->gpu_wait_ns += max_i64(0, min_i64(event->exit_ns, row->end_ns) -
                                           max_i64(event->entry_ns, row->start_ns));
    }
}

static void count_event(struct account *account, struct event *event)
{
    /* For all we know, a call that never returned lasted until the last sign of life. */
    if (event->flags & ROW_UNFINISHED && !account->trace->restored)
        event->exit_ns = max_i64(event->entry_ns, account->process->last_ns);
    /* Every request of an MPI_Startall adds its bytes; an exchange shows only what it sent. */
    if (event->flags & ROW_EXTRA && action_moves_data(event->action) &&
        event->action != ACTION_RECEIVE)
        tally_row(account->tally, account->row->rank, TOTAL_CALL,
                  trace_operation(account->trace, event)->name)
            ->amount += event->bytes;
    if (event->flags & (ROW_EXTRA | ROW_PAUSED))
        return;
    uint64_t region_key = map_pair(event->thread, (uint32_t)event->tag);
    (account->trace->restored ? follow_known_window : follow_window)(account, event);
    if (action_is_mpi(event->action))
        count_call(account, event);
    else if (event->action == ACTION_REGION_BEGIN)
        begin_region(account, region_key, event);
    else if (event->action == ACTION_REGION_END)
        end_region(account, region_key, event->entry_ns);
}

static void count_capped(struct account *account, const struct capped_total *capped)
{
    struct rank_row *row = account->row;
    if (capped->subject == TOTAL_OF_OPERATION) {
        const struct operation *operation = &account->trace->operations.items[capped->id];
        struct total_row *total = tally_row(account->tally, row->rank, TOTAL_CALL, operation->name);
        total->count += capped->count;
        total->total_ns += capped->ns;
        total->amount += capped->bytes;
        row->mpi_ns +=
            capped->on_main_thread && operation->kind != OPERATION_LIFETIME ? capped->ns : 0;
    } else if (capped->subject == TOTAL_OF_GPU_WAIT && capped->on_main_thread) {
        row->gpu_wait_ns += capped->ns;
    } else if (capped->subject == TOTAL_OF_PAUSE) {
        row->paused_ns += capped->ns;
        /* A pause that began before the cap has been counted from there on. */
        if (account->paused_since_ns != UNKNOWN)
            row->paused_ns += account->process->capped_ns - account->paused_since_ns;
        account->paused_since_ns = UNKNOWN;
    } else if (capped->subject == TOTAL_OF_INIT) {
        row->start_ns = capped->ns;
    } else if (capped->subject == TOTAL_OF_FINALIZE) {
        row->end_ns = capped->ns;
        account->finalised = true;
    }
}

static const char *describe_ending(const struct account *account)
{
    const struct process *process = account->process;
    if (process->damaged)
        return "damaged";
    if (account->finalised ||
        (process->ending == ENDING_EXIT && !process->has_world && !account->row->open_call))
        return "finished";
    if (process->ending == ENDING_NONE)
        return "cut off";
    return process->ending == ENDING_EXIT ? "exited early" : "stopped";
}

static void close_account(struct account *account)
{
    struct process *process = account->process;
    struct rank_row *row = account->row;
    int64_t trace_end_ns = process->capped_ns ? process->capped_ns : process->last_ns;
    while (account->open_regions.count) {
        for (size_t place = 0; place < account->open_regions.capacity; place++) {
            if (account->open_regions.entries[place].value)
                end_region(account, account->open_regions.entries[place].key, trace_end_ns);
        }
    }
    /* The sums are lost, so the figures must end where the rows do. */
    if (process->capped_ns && process->ending == ENDING_NONE)
        row->end_ns = process->capped_ns;
    if (account->paused_since_ns != UNKNOWN)
        row->paused_ns +=
            max_i64(0, row->end_ns - max_i64(account->paused_since_ns, row->start_ns));
    const char *ending = describe_ending(account);
    row->ending = names_add(&account->trace->summary->names, ending);
    row->complete = row->ending == names_add(&account->trace->summary->names, "finished");
    row->trace_end_ns = process->capped_ns || process->damaged ? trace_end_ns : UNKNOWN;
}

void ranks_rate(struct summary *summary)
{
    struct job_facts *facts = &summary->facts;
    double mean_ns = 0;
    double most_ns = 0;
    facts->window_ns = 0;
    VECTOR_EACH (row, summary->ranks) {
        facts->window_ns = max_i64(facts->window_ns, row->end_ns - row->start_ns - row->paused_ns);
        mean_ns += (double)row->useful_ns / (double)summary->ranks.count;
        most_ns = fmax(most_ns, (double)row->useful_ns);
    }
    facts->load_balance = most_ns > 0 ? fmin(1, mean_ns / most_ns) : NAN;
    facts->communication_efficiency =
        facts->window_ns > 0 ? most_ns / (double)facts->window_ns : NAN;
    facts->parallel_efficiency = facts->load_balance * facts->communication_efficiency;
}

void ranks_summarise(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    struct tally tally = {.summary = trace->summary};
    struct map wait_pairs = {0};
    struct account blank = {
        .trace = trace, .tally = &tally, .wait_pairs = &wait_pairs, .paused_since_ns = UNKNOWN};
    for (enum wait_pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        blank.pattern_names[pattern] =
            names_add(&trace->summary->names, waits_pattern_name(pattern));
    VECTOR_EACH (process, trace->processes) {
        struct rank_row spare = {.rank = process->rank};
        struct account account = blank;
        account.process = process;
        account.row = process->primary ? trace_row(trace, process) : &spare;
        struct rank_row *row = account.row;
        if (!trace->restored) {
            row->start_ns = process->start_ns;
            row->end_ns = process->last_ns;
        }
        for (size_t index = 0; index < process->event_count; index++) {
            trace_step(trace);
            count_event(&account, &process->events[index]);
        }
        VECTOR_EACH (capped, process->capped_totals)
            count_capped(&account, capped);
        if (!trace->restored)
            close_account(&account);
        map_clear(&account.open_regions);
        row->useful_ns = max_i64(0, row->end_ns - row->start_ns - row->paused_ns - row->mpi_ns);
        trace_row(trace, process)->dropped += process->dropped;
    }
    tally_finish(&tally);
    map_clear(&wait_pairs);
    ranks_rate(trace->summary);
}
