/* What the pages of a rank file hold. This is a stored format; see docs/internals/formats.md. */
#ifndef RANKSKEW_FORMAT_PIECES_H
#define RANKSKEW_FORMAT_PIECES_H

#include "common/format/batch.h"

#include <string.h>

struct page {
    uint32_t serial; /* the same on all pages of one piece, and on no other */
    uint32_t index;  /* among those */
    char payload[504];
};

/* The file's user block, which HDF5 leaves alone, begins with this. By it, the writers of a rank's
 * processes settle which of them has the rank's file. */
struct claim {
    char magic[16];
    uint64_t launch;      /* equal for the processes of one `rankskew run`, and of one spawn */
    int64_t launch_ticks; /* the start of its first process, as /proc has it; 0 if not known */
    int64_t start_ns;
    int64_t end_ns;    /* 0 until the process has ended */
    uint32_t standing; /* an enum standing */
    uint32_t left_out; /* bit N: a process of standing N has ended without a file */
    int32_t rank;      /* these two are of its world */
    int32_t size;
};

#define CLAIM_MAGIC "rankskew budget"

/* The most that a process has used. */
enum standing {
    STANDING_SAMPLED,
    STANDING_MARKERS,
    STANDING_GPU,
    STANDING_WORLD, /* MPI, NCCL, RCCL or gloo */
};

/* False if the file has none. */
bool claim_read(const char *path, struct claim *claim);

/* Each piece is a batch, whose chunks are not padded to their full number of rows. Those of one
 * kind are numbered from 0, and a merge reads the kinds in this order. */
enum piece_kind {
    PIECE_DEFINITIONS,
    PIECE_FRAMES,
    PIECE_SAMPLES, /* with the waits for the writer */
    PIECE_DEVICE,
    PIECE_CALLS,
    /* The totals, what is under way, and which pieces count. It is the last piece of each commit,
     * and its number is the commit's. */
    PIECE_STATE,
};

/* An open piece is the last of its kind, and counts only with the state of its own commit. */
static inline uint64_t piece_label(enum piece_kind kind, uint64_t number, bool is_open)
{
    return number << 8 | (uint64_t)is_open << 4 | kind;
}

static inline enum piece_kind piece_kind_of(const struct batch *batch)
{
    return (enum piece_kind)(batch->number & 0xf);
}

static inline bool piece_is_open(const struct batch *batch)
{
    return batch->number >> 4 & 1;
}

static inline uint64_t piece_number_of(const struct batch *batch)
{
    return batch->number >> 8;
}

#define PIECE_LONGEST_PERIOD_NS (INT64_C(1) << 56)

/* How far a piece begins behind the last mark, or 0 if it holds one. A mark is a moment at which
 * the wall clock is a multiple of the period, which is a power of two. */
static inline int64_t piece_offset_ns(int64_t first_ns, int64_t last_ns, int64_t wall_lead_ns,
                                      int64_t period_ns)
{
    uint64_t behind_ns = ((uint64_t)first_ns + (uint64_t)wall_lead_ns) & (uint64_t)(period_ns - 1);
    return behind_ns + ((uint64_t)last_ns - (uint64_t)first_ns) >= (uint64_t)period_ns
               ? 0
               : (int64_t)behind_ns;
}

/* Kinds of definition that occur only in pages. */
enum {
    /* The first three are of calls. Their id is the action of the row that they stand for. */
    NOTED_CHANNEL = 64, /* the messages on one channel before the piece, and in it */
    NOTED_OPENING = 65, /* a row that goes before the piece if the one before it is lost */
    NOTED_CLOSING = 66, /* a row that goes after it if the next one is lost */
    NOTED_REEL = 67,    /* of a state. Id: a kind of piece */
    NOTED_LOSS = 68,    /* likewise: a run of pieces that does not count, up to its time */
    /* As a DEFINE_TOTAL: in a state, of all records; in another piece, of that piece's. */
    NOTED_TOTAL = 69,
    NOTED_PROFILE = 70, /* of a state: one bin of the time profile, which ends at its time */
    /* The rest are a state's sums of all samples. Those of threads count from SUMMED_SINCE_NS up to
     * this row's time, without pauses. */
    NOTED_SUMMED = 71,
    NOTED_COUNTER_SUM = 72, /* id: a counter; its time is that of the last sample */
    NOTED_PATH_SUM = 73,    /* id: a counter of the thread, or 0 for all threads without a row */
    NOTED_BINS = 74,        /* the next bins of the sum before it */
};

/* The places of their numbers. */
enum {
    EDGE_THREAD,
    EDGE_OBJECT,
    EDGE_PEER,
    EDGE_TAG,
    EDGE_REQUEST,
    EDGE_BEFORE,
    EDGE_WITHIN,
};
enum {
    REEL_OPEN_NUMBER,
    REEL_PERIOD_NS, /* windows begin where CLOCK_REALTIME is a multiple of this */
};
enum {
    LOSS_FIRST_NUMBER,
    LOSS_LAST_NUMBER,
    LOSS_SINCE_NS,
};
enum {
    PROFILE_SINCE_NS,
    PROFILE_CALLS_NS, /* these two are of the main thread */
    PROFILE_GPU_WAIT_NS,
    PROFILE_KERNELS_NS,
    PROFILE_STATES_NS, /* of the main thread: one place for each enum thread_state */
};
enum {
    SUMMED_SINCE_NS,
    SUMMED_BINS_SINCE_NS,
    SUMMED_BIN_NS,
};
enum { /* as in struct reduction */
    COUNTER_SUM_SAMPLES,
    COUNTER_SUM_SINCE_NS,
    COUNTER_SUM_COVERED_NS, /* of a COUNTER_SPENT, the time in its state */
    COUNTER_SUM_GROWTH,     /* from here on they are reals */
    COUNTER_SUM_OF_VALUES,
    COUNTER_SUM_MIN,
    COUNTER_SUM_MAX,
};
enum {
    PATH_SUM_PATH, /* one of those that lead through the same functions, or 0 */
    PATH_SUM_LEAF, /* with PATH_SUM_IS_BELOW: a path that ends in the function that all end in, or 0
                    */
    PATH_SUM_FLAGS,
    PATH_SUM_SAMPLES,
    PATH_SUM_NS,     /* the CPU time of those samples, or the time blocked */
    PATH_SUM_RAN_NS, /* the thread's running time that led up to those samples */
};

enum path_sum_flag {
    PATH_SUM_IS_BLOCKED = 1,
    PATH_SUM_IS_WAITING = 2, /* the main thread waited for the GPU, or slept between polls */
    PATH_SUM_IS_BELOW = 4,   /* the sum is of the rare paths that go on from this one */
};

/* A real among a definition's numbers has the bits of a double. */
static inline int64_t noted_from_real(double real)
{
    int64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static inline double noted_real(int64_t bits)
{
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

#endif
