/* What records mean. The numbers are stored in journals and rank files: add, never renumber.
 * docs/format.md describes each. */
#ifndef RANKSKEW_RECORD_H
#define RANKSKEW_RECORD_H

#include <stdbool.h>
#include <stdint.h>

/* What one row of the call stream did. A call that does several things takes several rows. */
enum action {
    ACTION_CALL = 0, /* nothing that another row refers to */
    ACTION_INIT = 1,
    ACTION_FINALIZE = 2,
    ACTION_SEND = 3,
    ACTION_RECEIVE = 4, /* also a matched probe, which takes the message off the queue */
    ACTION_PROBE = 5,
    /* Where the communicator's last one has no row, the tag counts the collectives on it, this one
     * included. Otherwise it is 0. The same goes for ACTION_POST_COLLECTIVE. */
    ACTION_COLLECTIVE = 6,
    ACTION_POST_SEND = 7,
    ACTION_POST_RECEIVE = 8,
    ACTION_POST_COLLECTIVE = 9,
    ACTION_PREPARE_SEND = 10, /* makes a persistent request */
    ACTION_PREPARE_RECEIVE = 11,
    ACTION_PREPARE_COLLECTIVE = 12,
    ACTION_START = 13,
    ACTION_COMPLETE = 14,
    ACTION_CANCELLED = 15,
    ACTION_FREE_REQUEST = 16,
    ACTION_AWAIT = 17, /* a request that an unfinished call was waiting for */
    ACTION_POLLS = 18, /* a run of tests or probes that found nothing */
    /* Epochs of a window, which is the row's communicator. The first two have a row for each member
     * of their group, as its peer; an empty group has one row with PEER_NONE. */
    ACTION_EXPOSE = 19,       /* MPI_Win_post */
    ACTION_ACCESS = 20,       /* MPI_Win_start */
    ACTION_END_ACCESS = 21,   /* MPI_Win_complete */
    ACTION_END_EXPOSURE = 22, /* MPI_Win_wait, or an MPI_Win_test that succeeds */
    /* The peer is the target, or PEER_ANY for all. A lock's tag is an enum lock_mode. */
    ACTION_LOCK = 23,
    ACTION_UNLOCK = 24,
    /* Extra rows of an ACTION_SKIPS. Their bytes are the number of such actions that got no row. */
    ACTION_SKIPPED_SENDS = 25,
    ACTION_SKIPPED_RECEIVES = 26,
    ACTION_SKIPPED_STARTS = 27,
    /* Another such row: a request's first status in the gap, for a wildcard that was posted before.
     * One that is posted in the gap and outlasts it is an ACTION_SKIPPED_RECEIVES with a request.
     */
    ACTION_SKIPPED_STATUS = 28,
    /* A wait for offloaded operations. A merge divides it into a row for each one that it saw end,
     * which has that operation's name and is no call of its own. */
    ACTION_OFFLOAD_WAIT = 29,
    /* Not MPI calls: */
    ACTION_REGION_BEGIN = 32,
    ACTION_REGION_END = 33,
    ACTION_GPU_WAIT = 34,
    ACTION_PAUSE = 35,
    ACTION_RESUME = 36,
    ACTION_SKIPS = 37, /* ends a pause or a run of drops; its tag is 1 if counts are missing */
};

static inline bool action_is_mpi(unsigned action)
{
    return action < ACTION_REGION_BEGIN;
}

static inline bool action_ends_request(unsigned action)
{
    return action == ACTION_COMPLETE || action == ACTION_CANCELLED || action == ACTION_OFFLOAD_WAIT;
}

/* Whether the row's bytes count towards its function's total. */
static inline bool action_moves_data(unsigned action)
{
    return action == ACTION_CALL || action == ACTION_SEND || action == ACTION_RECEIVE ||
           action == ACTION_COLLECTIVE || action == ACTION_POST_SEND ||
           action == ACTION_POST_RECEIVE || action == ACTION_POST_COLLECTIVE;
}

enum row_flag {
    ROW_EXTRA = 1,      /* a further action of the call before it on this thread; not a call */
    ROW_UNFINISHED = 2, /* the process ended inside this call */
    ROW_FAILED = 4,     /* the call returned an error */
    ROW_PAUSED = 8,     /* made while paused, and kept only for later rows, or as the open call */
    /* Under way when its commit was made. It counts only if nothing follows that commit. */
    ROW_SNAPSHOT = 16,
    ROW_MAY_END_EARLY = 32, /* of an offloaded operation: its kernel may go on after the row */
};

enum {
    PEER_NONE = -1, /* MPI_PROC_NULL, or a call without a peer */
    PEER_ANY = -2,
    PEER_ROOT = -3, /* MPI_ROOT */
    TAG_ANY = -1,
};

/* The bytes of an ACTION_SKIPS at the edge of a budget's window. The counts after it hold whatever
 * became of the wildcards before it. */
enum {
    SKIPS_AT_SEAM = 1
};

enum lock_mode {
    LOCK_SHARED = 0,
    LOCK_EXCLUSIVE = 1,
    LOCK_UNCHECKED = 2, /* the program has promised that no other lock conflicts */
};

/* How an MPI function makes ranks depend on each other. */
enum operation_kind {
    OPERATION_LOCAL = 0,
    OPERATION_POINT_TO_POINT = 1,
    OPERATION_COMPLETION = 2,
    OPERATION_BARRIER = 3,
    OPERATION_ALL_TO_ALL = 4, /* where data moves, nobody leaves before everybody has entered */
    OPERATION_LOOSE_ALL = 5,  /* everybody takes part, but somebody may leave early */
    OPERATION_ONE_TO_ALL = 6,
    OPERATION_ALL_TO_ONE = 7,
    OPERATION_PREFIX = 8,
    OPERATION_NEIGHBOUR = 9,
    OPERATION_ONE_SIDED = 10,
    OPERATION_FILE = 11,
    OPERATION_LIFETIME = 12, /* starts or ends MPI, and so lies outside the window */
};

enum device_action {
    DEVICE_KERNEL = 0,
    DEVICE_COPY = 1,
    DEVICE_FILL = 2,
    DEVICE_ALLOCATE = 3,
    DEVICE_FREE = 4,
    /* An offloaded operation: a collective, send or receive that runs beside the thread that asked
     * for it. That thread waits for the first kind in an ACTION_GPU_WAIT, and for the second in an
     * ACTION_OFFLOAD_WAIT. */
    DEVICE_OFFLOADED_TO_GPU = 5,
    DEVICE_OFFLOADED_TO_THREAD = 6,
    /* One of the first kind whose times are not known: its thread launched its kernel between the
     * row's start and end. */
    DEVICE_OFFLOADED_TO_KERNEL = 7,
};

static inline bool device_action_is_offloaded(unsigned action)
{
    return action >= DEVICE_OFFLOADED_TO_GPU && action <= DEVICE_OFFLOADED_TO_KERNEL;
}

/* The places of an offloaded operation's numbers in a row's `grid`. Its `kernel` is its operation,
 * and the first of `workgroup` an ACTION_POST_COLLECTIVE, ACTION_POST_SEND or ACTION_POST_RECEIVE.
 */
enum {
    OFFLOADED_COMMUNICATOR,
    OFFLOADED_PEER,
    OFFLOADED_NUMBER, /* from 1: among the communicator's collectives, or its messages that way */
};

/* Devices are numbered from 1 in each process. */
enum {
    DEVICE_HOST = 0,
    DEVICE_HIDDEN = UINT16_MAX, /* one side of a copy: a GPU that the process cannot name */
};

/* The family of runtimes through which a process drives a GPU. */
enum gpu_runtime {
    RUNTIME_UNKNOWN = 0,
    RUNTIME_ROCM = 1,
    RUNTIME_CUDA = 2,
};

enum counter_scope {
    SCOPE_RANK = 0,
    SCOPE_DEVICE = 1,
    SCOPE_NODE = 2,
    SCOPE_THREAD = 3, /* of the thread COUNTER_THREAD */
};

enum counter_kind {
    COUNTER_GAUGE = 0,   /* a level at the time of the sample */
    COUNTER_TOTAL = 1,   /* a sum that never falls */
    COUNTER_ADDRESS = 2, /* where the thread whose id is the pid was, once each COUNTER_PERIOD_NS */
    /* The value is a path on which the thread ran, and stands for COUNTER_PERIOD_NS of CPU time. A
     * new rate takes a new counter. */
    COUNTER_PATH = 3,
    COUNTER_BLOCKED_PATH = 4, /* the value is a path on which the thread was seen off its CPU */
    /* The value is the time in ns that the thread has spent in COUNTER_STATE since the counter's
     * last sample. It is taken to be one span that ends at the sample's time. */
    COUNTER_SPENT = 5,
};

/* The one COUNTER_TOTAL whose growth counts only from the start of the rank's window. Most stacks
 * are lost while the writer starts, and those would have been in no figure. */
#define COUNTER_NAME_LOST_STACKS "lost_stacks"

enum thread_state {
    THREAD_RUNNING = 0,   /* in user space or in the kernel */
    THREAD_PREEMPTED = 1, /* ready, and without a CPU */
    THREAD_BLOCKED = 2,
};

/* What the innermost step of a call path is. */
enum frame_kind {
    FRAME_RETURN = 0, /* native code, by the address to which its callee returns */
    FRAME_EXACT = 1,  /* native code, by the address at which a sample or a signal found it */
    FRAME_PYTHON = 2, /* text: the function's qualified name, a tab, its file */
    FRAME_GARBAGE_COLLECTOR = 3,
    FRAME_CUT = 4, /* outermost, in place of the frames that could not be had */
};

/* A call's site with this bit is no address: the rest of it is a path, which ends at the site. */
#define SITE_IS_PATH (UINT64_C(1) << 63)

/* A definition has an id, a time, up to DEFINITION_VALUES numbers and a text. */
enum definition_kind {
    DEFINE_WORLD = 1,
    DEFINE_OPERATION = 2, /* text: the function's name */
    DEFINE_THREAD = 3,
    DEFINE_NAME = 4,         /* text: a region's name */
    DEFINE_COMMUNICATOR = 5, /* text: members as world ranks, remote ones after ';', or empty */
    DEFINE_MODULE = 6,       /* text: build id in hexadecimal, a space, the path */
    DEFINE_COUNTER = 7,      /* text: the unit, a tab, the name */
    DEFINE_DEVICE = 8,       /* text: the PCI address, a space, the model */
    DEFINE_CODE_OBJECT = 9,  /* text: the URI */
    DEFINE_CODE_OBJECT_UNLOAD = 10,
    DEFINE_KERNEL = 11, /* text: the symbol */
    DEFINE_KERNEL_UNLOAD = 12,
    DEFINE_TOTAL = 13,       /* what happened past the size cap */
    DEFINE_NOTE = 14,        /* text: a sentence for the report, on what could not be recorded */
    DEFINE_CLOCK_PROBE = 15, /* the fastest exchange of a ping-pong with another node */
    DEFINE_FORK = 16, /* the process is a fork, with no exec, of one that began at this time */
    DEFINE_GAP = 17,  /* id: an enum gap_subject; text: why, as a sentence for the report */
    DEFINE_WRITER_WAIT = 18, /* id: a thread, which waited for the writer until this time */
    DEFINE_NEIGHBOURS = 19,  /* id: a communicator; text: its ranks to which this process sends */
    DEFINE_SPAWN = 20,       /* this process, with others or alone, has spawned workers */
    DEFINE_SPAWNED = 21,     /* it is a worker of that spawn; this precedes its DEFINE_WORLD */
    /* MPI has started again after it had ended. Id: how often so far. An ACTION_FINALIZE has the
     * number of restarts before it as its request, and is an ordinary call if another follows. */
    DEFINE_RESTART = 22,
    DEFINE_PATH = 23, /* a frame, below a path that was defined before it */
    DEFINE_TEXT = 24, /* text: a symbol as the binary has it, or a source file */
    /* The name of code at an offset in a module. Id: the module. It may come before or after the
     * rows that need it, and there is one for each level of inlining. */
    DEFINE_PLACE = 25,
    DEFINE_BLIND = 26, /* id: an enum blind_reason; the span ends at the definition's time */
    DEFINE_EXIT = 27,  /* id: an enum exit_way */
};

/* Why a span of a process's time is not what its rows make it seem. */
enum blind_reason {
    BLIND_DROPPED = 1,
    BLIND_JUMP = 2, /* from the entry of a call that a jump or an exception left, to the next */
    /* The span is the part that is sure. It may reach BLIND_MARGIN_NS further on both sides. */
    BLIND_STOPPED = 3,       /* by a signal */
    BLIND_STILL_STOPPED = 4, /* it lasts to the record's end, unless a BLIND_STOPPED follows */
    BLIND_STANDSTILL = 5,    /* the writer did not run, and the rank may not have either */
    BLIND_THINNED = 6,       /* a budget had no room for its rows; no definition says so */
};

enum exit_way {
    EXIT_UNKNOWN = 0,
    EXIT_BY_STATUS = 1,
    EXIT_BY_SIGNAL = 2,
    EXIT_BY_ABORT = 3, /* MPI_Abort, with its error code */
};

/* Work that a process may have done without our seeing it. Its absence then proves nothing. */
enum gap_subject {
    GAP_KERNELS = 1,
    GAP_COPIES = 2,
    GAP_STACKS = 3, /* perf_event is forbidden, or some threads were not sampled */
    GAP_PYTHON = 4, /* the samples of a Python program lack its frames */
    GAP_STATES = 5,
    GAP_CALLS = 6,   /* of MPI or another library through which ranks communicate */
    GAP_WORKERS = 7, /* that it spawned */
};

enum {
    DEFINITION_VALUES = 8,
    DEFINITION_TEXT_LIMIT = 60000,
};

/* The places of each kind's numbers. */
enum {
    WORLD_RANK,
    WORLD_SIZE,
    WORLD_THREAD,
    WORLD_COUNTS_SKIPS,  /* 1 if collectives are numbered, and skipped messages counted */
    WORLD_IS_SERIALISED, /* 1 if MPI lets only one thread at a time call it */
};
enum {
    BLIND_SINCE_NS,
    BLIND_MARGIN_NS,
    BLIND_SHARES_DISK, /* of a standstill: 1 if the journal lies on the output's disk */
};
enum {
    EXIT_NUMBER
};
enum {
    SPAWN_ID, /* never 0; the only number of a DEFINE_SPAWNED */
    SPAWN_SIZE,
    SPAWN_IS_ROOT
};
enum {
    OPERATION_KIND
};
enum {
    THREAD_TID
};
enum {
    COMMUNICATOR_PARENT, /* 0 where it was not made from one communicator */
    COMMUNICATOR_ORIGIN,
    COMMUNICATOR_RANK,
    COMMUNICATOR_SIZE,
    COMMUNICATOR_REMOTE_SIZE,
    COMMUNICATOR_KEY, /* of the local group: equal on its members, unequal on its siblings' */
    COMMUNICATOR_REMOTE_KEY,
    COMMUNICATOR_ORDINAL, /* how many were made from the parent before, or the tag of its making */
};
enum {
    MODULE_START,
    MODULE_END,
    MODULE_BIAS,
    MODULE_BYTES,
    MODULE_MODIFIED_NS
};
enum {
    COUNTER_SCOPE,
    COUNTER_KIND,
    COUNTER_DEVICE,
    COUNTER_PERIOD_NS, /* the CPU time that one sample of an address or a path stands for */
    COUNTER_THREAD,    /* its id, as in THREAD_TID */
    COUNTER_STATE,     /* an enum thread_state */
};
enum {
    PATH_PARENT, /* 0 for an outermost frame */
    PATH_KIND,   /* an enum frame_kind */
    PATH_ADDRESS,
    PATH_LINE, /* of a Python frame */
};
enum {
    PLACE_OFFSET,   /* as the binary's own addresses count; for a return address, 1 less */
    PLACE_START,    /* the offset at which its function begins, or 0 */
    PLACE_LEVEL,    /* 0 for that function, 1 for one that is inlined into it, and so on */
    PLACE_FUNCTION, /* these two are texts, or 0 */
    PLACE_FILE,
    PLACE_LINE,
};
enum {
    DEVICE_RUNTIME
};
enum {
    CODE_OBJECT_DEVICE,
    CODE_OBJECT_BYTES,
    CODE_OBJECT_THREAD,
    CODE_OBJECT_DURATION_NS,
    CODE_OBJECT_HASH_HIGH, /* XXH3-128 of the content; both halves 0 where it could not be read */
    CODE_OBJECT_HASH_LOW,
};
enum { /* -1 where the runtime does not tell */
    KERNEL_CODE_OBJECT,
    KERNEL_VECTOR_REGISTERS,
    KERNEL_SCALAR_REGISTERS,
    KERNEL_SHARED_BYTES,
    KERNEL_SCRATCH_BYTES,
    KERNEL_ARGUMENT_BYTES,
};
enum {
    TOTAL_SUBJECT,
    TOTAL_THREAD,
    TOTAL_COUNT,
    TOTAL_NS,
    TOTAL_BYTES
};

enum {
    NOTE_FLAGS /* ROW_SNAPSHOT or 0 */
};
enum {
    WRITER_WAIT_NS,
    WRITER_WAIT_FLAGS /* ROW_SNAPSHOT or 0 */
};
enum {
    PROBE_PEER,
    PROBE_SENT_NS,
    PROBE_PEER_NS,
    PROBE_RETURNED_NS
};

enum communicator_origin {
    ORIGIN_WORLD = 0,
    ORIGIN_COPY = 1,    /* the parent's members: a duplicate, a window or a file */
    ORIGIN_SUBSET = 2,  /* made by all of the parent together */
    ORIGIN_MEMBERS = 3, /* known by its members alone */
    ORIGIN_SPAWN = 4,   /* between the parents and the workers of a spawn; known by its keys */
    ORIGIN_LIBRARY = 5, /* of NCCL, RCCL or gloo, which the text names; known by its key */
};

/* What the id of a DEFINE_TOTAL names. */
enum total_subject {
    TOTAL_OF_OPERATION = 1,
    TOTAL_OF_KERNEL = 2,
    TOTAL_OF_GPU_WAIT = 3,
    TOTAL_OF_PAUSE = 4,
    TOTAL_OF_INIT = 5,     /* TOTAL_NS is the time of the return */
    TOTAL_OF_FINALIZE = 6, /* TOTAL_NS is the time of the entry */
    TOTAL_OF_WRITER_WAIT = 7,
};

/* How a process's record ends. */
enum ending {
    ENDING_NONE = 0, /* it does not: more was to come */
    ENDING_EXIT = 1,
    ENDING_ABRUPT = 2,    /* by a signal, _exit or exec, which the writer outlived */
    ENDING_RECOVERED = 3, /* as far as the journal went */
};

/* The buffers, in the order in which a flush drains them. */
enum stream {
    STREAM_DEFINITIONS,
    STREAM_CALLS,
    STREAM_DEVICE,
    STREAM_SAMPLES,
    STREAM_COUNT,
};

#endif
