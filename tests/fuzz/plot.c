#include "tests/fuzz/plot.h"

#include <stdio.h>
#include <string.h>

enum {
    WORLD = 1,
    SUBSET = 2,
    CODE_START = 0x1000
};

struct actor {
    const struct plot *plot;
    struct choices *choices;
    int32_t rank;
    int64_t now_ns;
};

struct move {
    enum action action;
    enum operation_kind kind; /* an operation's id is 1 more than its kind */
    int way;                  /* to the peer */
    unsigned flags;
};

#define P2P OPERATION_POINT_TO_POINT
#define WAIT OPERATION_COMPLETION

/* A step's moves end before the first ACTION_CALL that is not its first. */
static const struct move steps[][4] = {
    {{ACTION_CALL, OPERATION_FILE}},
    {{ACTION_SEND, P2P, 1}, {ACTION_RECEIVE, P2P, -1}},
    {{ACTION_SEND, P2P, 1}, {ACTION_RECEIVE, P2P, -1, ROW_EXTRA}},
    {{ACTION_POST_RECEIVE, P2P, 1}, {ACTION_SEND, P2P, -1}, {ACTION_COMPLETE, WAIT, 1}},
    {{ACTION_POST_SEND, P2P, 1},
     {ACTION_PROBE, P2P, -1},
     {ACTION_RECEIVE, P2P, -1},
     {ACTION_COMPLETE, WAIT}},
    {{ACTION_PREPARE_SEND, P2P, 1},
     {ACTION_START, P2P},
     {ACTION_RECEIVE, P2P, -1},
     {ACTION_FREE_REQUEST}},
    {{ACTION_PREPARE_RECEIVE, P2P, 1}, {ACTION_START, P2P}, {ACTION_CANCELLED, WAIT}},
    {{ACTION_POST_COLLECTIVE, OPERATION_ALL_TO_ALL}, {ACTION_POLLS, WAIT}, {ACTION_COMPLETE, WAIT}},
    {{ACTION_PREPARE_COLLECTIVE, OPERATION_BARRIER}, {ACTION_START, P2P}, {ACTION_COMPLETE, WAIT}},
    {{ACTION_COLLECTIVE, OPERATION_BARRIER}, {ACTION_COLLECTIVE, OPERATION_ALL_TO_ALL}},
    {{ACTION_COLLECTIVE, OPERATION_ONE_TO_ALL}, {ACTION_COLLECTIVE, OPERATION_ALL_TO_ONE}},
    {{ACTION_COLLECTIVE, OPERATION_PREFIX}, {ACTION_COLLECTIVE, OPERATION_NEIGHBOUR}},
    {{ACTION_REGION_BEGIN}, {ACTION_GPU_WAIT}, {ACTION_REGION_END}},
    {{ACTION_PAUSE}, {ACTION_RESUME}},
    {{ACTION_POST_RECEIVE, P2P, 1}, {ACTION_AWAIT, WAIT}},
    {{ACTION_RECEIVE, P2P, 1}, {ACTION_SEND, P2P, -1}},
};

struct plot plot_choose(struct choices *choices, const struct plot_sink *sink)
{
    struct plot plot = {choices, sink, 1 + (int32_t)choose(choices, 4), {0}};
    for (size_t step = 0; step < PLOT_STEPS; step++)
        plot.steps[step] = (uint8_t)choose(choices, 256);
    return plot;
}

void plot_identify(const struct plot *plot, int32_t rank, struct identity *identity)
{
    *identity = (struct identity){.rank = twist(plot->choices, rank),
                                  .size = twist(plot->choices, plot->size),
                                  .pid = 1,
                                  .start_boottime_ns = twist(plot->choices, PLOT_START_NS),
                                  .start_realtime_ns = twist(plot->choices, PLOT_START_NS),
                                  .flush_period_ns = twist(plot->choices, NS_PER_S),
                                  .step = "step",
                                  .affinity = "0-1",
                                  .command = "app \033[1m\xff"};
    snprintf(identity->host, sizeof identity->host, "node%u", choose(plot->choices, 3));
}

static void define(struct actor *actor, struct definition_row row, const char *text)
{
    static const char *const odd_texts[] = {"",   ";",  "0-99999999999", "3-1;,",
                                            "_Z", "\t", "% \xc3"};
    row.kind = (uint32_t)twist(actor->choices, row.kind);
    row.id = (uint32_t)twist(actor->choices, row.id);
    row.time_ns = twist(actor->choices, actor->now_ns);
    for (size_t place = 0; place < DEFINITION_VALUES; place++)
        row.values[place] = twist(actor->choices, row.values[place]);
    if (twist(actor->choices, 1) != 1)
        text = odd_texts[choose(actor->choices, COUNT_OF(odd_texts))];
    row.text_bytes = strlen(text);
    actor->plot->sink->define(&row, text);
}

static void define_all(struct actor *actor)
{
    int32_t rank = actor->rank;
    int32_t size = actor->plot->size;
    const struct {
        struct definition_row row;
        const char *text;
    } definitions[] = {
        {{DEFINE_THREAD, 1, 0, {1}}, ""},
        {{DEFINE_WORLD, 0, 0, {rank, size, 1}}, ""},
        {{DEFINE_COMMUNICATOR, WORLD, 0, {0, ORIGIN_WORLD, rank, size}}, ""},
        {{DEFINE_COMMUNICATOR, SUBSET, 0, {WORLD, ORIGIN_SUBSET, rank, size, 0, 7}}, "0-3"},
        {{DEFINE_NAME, WORLD}, "region"},
        {{DEFINE_MODULE, 1, 0, {CODE_START, 2 * CODE_START}}, "ab12 /no/such/module"},
        {{DEFINE_DEVICE, 1}, "0000:c1:00.0 model"},
        {{DEFINE_CODE_OBJECT, 1, 0, {1, 100, 1, 10, 1, rank / 3}}, "file:///app"},
        {{DEFINE_KERNEL, 1, 0, {1, 32, 16}}, "_Z6kernelv"},
        {{DEFINE_COUNTER, 1, 0, {SCOPE_DEVICE, COUNTER_GAUGE, 1}}, "Hz\tgpu_clock"},
        {{DEFINE_COUNTER, 2, 0, {SCOPE_RANK, COUNTER_TOTAL}}, "s\tcpu_time"},
        {{DEFINE_COUNTER, 3, 0, {SCOPE_RANK, COUNTER_ADDRESS, 0, NS_PER_MS}}, "\taddress"},
    };
    for (size_t index = 0; index < COUNT_OF(definitions); index++)
        define(actor, definitions[index].row, definitions[index].text);
    for (uint32_t kind = 0; kind <= OPERATION_LIFETIME; kind++) {
        char name[16];
        snprintf(name, sizeof name, "MPI_%u", kind);
        actor->plot->sink->define(
            &(struct definition_row){
                DEFINE_OPERATION, kind + 1, 0, {twist(actor->choices, kind)}, strlen(name)},
            name);
    }
}

static void make_move(struct actor *actor, struct move move, uint32_t communicator)
{
    struct choices *choices = actor->choices;
    int32_t size = actor->plot->size;
    struct signature_row row = {
        .site = (uint64_t)twist(choices, CODE_START + move.action),
        .request = (uint64_t)twist(choices, 1),
        .bytes = (uint64_t)twist(choices, 8),
        .object = (uint32_t)twist(choices, communicator),
        .peer = (int32_t)twist(choices, move.way ? (actor->rank + size + move.way) % size : 0),
        .tag = (int32_t)twist(choices, 0),
        .operation = (uint16_t)twist(choices, move.kind + 1),
        .thread = (uint16_t)twist(choices, 1),
        .action = (uint8_t)twist(choices, move.action),
        .flags = (uint8_t)twist(choices, move.flags),
    };
    int64_t entry_ns = actor->now_ns + choose(choices, 16) * NS_PER_MS;
    actor->now_ns += 20 * NS_PER_MS;
    actor->plot->sink->call(&row, twist(choices, entry_ns), twist(choices, actor->now_ns));
}

static void add_surroundings(struct actor *actor)
{
    struct choices *choices = actor->choices;
    uint32_t counter = 1 + choose(choices, 3);
    actor->plot->sink->sample(&(struct sample_row){twist(choices, actor->now_ns),
                                                   (double)twist(choices, CODE_START + counter),
                                                   (uint64_t)twist(choices, counter)});
    if (actor->plot->steps[0] % 2)
        return;
    actor->plot->sink->device(
        &(struct device_row){.start_ns = twist(choices, actor->now_ns),
                             .duration_ns = twist(choices, NS_PER_MS << actor->rank),
                             .queued_ns = twist(choices, 100),
                             .bytes = (uint64_t)twist(choices, 8),
                             .kernel = (uint32_t)twist(choices, 1),
                             .grid = {(uint32_t)twist(choices, 64), 1, 1},
                             .device = (uint16_t)twist(choices, 1),
                             .thread = (uint16_t)twist(choices, 1),
                             .action = (uint8_t)(choose(choices, 10) % 6),
                             .flags = (uint8_t)twist(choices, 0)});
}

int64_t plot_play(const struct plot *plot, int32_t rank)
{
    struct actor actor = {plot, plot->choices, rank, PLOT_START_NS};
    bool killed = plot->steps[1] % 3 == 0;
    size_t step_count = PLOT_STEPS - (killed ? choose(plot->choices, 3) : 0);
    define_all(&actor);
    make_move(&actor, (struct move){ACTION_INIT, OPERATION_LIFETIME}, 0);
    for (size_t step = 0; step < step_count; step++) {
        const struct move *moves = steps[plot->steps[step] % COUNT_OF(steps)];
        for (size_t place = 0; place < 4 && (!place || moves[place].action); place++) {
            struct move move = moves[place];
            bool last = killed && step + 1 == step_count &&
                        (place == 3 || !moves[place + 1].action || choose(plot->choices, 2));
            move.flags |= last ? ROW_UNFINISHED : 0;
            make_move(&actor, move, plot->steps[step] < 192 ? WORLD : SUBSET);
            if (last)
                break;
        }
        add_surroundings(&actor);
        plot->sink->end_step(actor.now_ns);
    }
    if (!killed)
        make_move(&actor, (struct move){ACTION_FINALIZE, OPERATION_LIFETIME}, 0);
    for (uint32_t extra = choose(plot->choices, 8); extra > 4; extra--)
        define(&actor,
               (struct definition_row){
                   DEFINE_CODE_OBJECT_UNLOAD + choose(plot->choices, 6),
                   1,
                   0,
                   {choose(plot->choices, 7), actor.now_ns, actor.now_ns, actor.now_ns}},
               "note");
    return actor.now_ns;
}
