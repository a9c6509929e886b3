/* NVTX's pushed ranges as regions. Each library that uses NVTX has tables of functions for a tool
 * to fill. Doing that here needs no CUPTI, and so goes on when another tool holds it. */
#include "collector/cuda/texts.h"
#include "collector/gpu.h"

#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* What a push or a pop returns without a tool. */
#define UNTRACKED (-2)

enum {
    DEPTH_LIMIT = 2 * MARKER_DEPTH_LIMIT
};

struct range {
    const struct text *domain;
    bool is_popped;
};

/* What NVTX passes for one of its extensions, whose headers come only with recent toolkits. */
struct extension {
    uint16_t version;
    uint16_t bytes;
    uint16_t module;
    uint16_t compatibility;
    size_t segment_count;
    struct {
        size_t id;
        size_t slot_count;
        intptr_t *slots;
    } * segments;
};

enum {
    MODULE_PAYLOAD = 2,
    SLOT_PUSH_PAYLOAD = 3,
    SLOT_POP_PAYLOAD = 4,
};

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
EXPORTED int InitializeInjectionNvtxExtension(const struct extension *extension);

static const struct gpu_sink *const sink = &rankskew_private_gpu;
static _Thread_local struct range ranges[DEPTH_LIMIT];
static _Thread_local size_t depth;

static const struct text *intern_wide(const wchar_t *wide)
{
    char text[MARKER_NAME_LIMIT];
    return texts_intern(texts_narrow(wide, text));
}

static const struct text *register_string(const struct text *domain, const char *bytes)
{
    (void)domain;
    return texts_intern(bytes);
}

static const struct text *register_wide_string(const struct text *domain, const wchar_t *wide)
{
    (void)domain;
    return intern_wide(wide);
}

static int push_named(const struct text *domain, const char *name)
{
    if (depth < DEPTH_LIMIT) {
        ranges[depth] = (struct range){.domain = domain};
        sink->begin_region(name ? name : "", name ? strlen(name) : 0);
    }
    depth++;
    return UNTRACKED;
}

static int push_in_domain(const struct text *domain, const nvtxEventAttributes_t *event)
{
    char text[MARKER_NAME_LIMIT];
    int type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_ASCII)
        return push_named(domain, event->message.ascii);
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return push_named(domain, texts_narrow(event->message.unicode, text));
    if (type == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered)
        return push_named(domain, ((const struct text *)event->message.registered)->bytes);
    return push_named(domain, "(unnamed range)");
}

static void warn_once(atomic_flag *warned, const char *sentence)
{
    if (!atomic_flag_test_and_set(warned) && sink->begin())
        sink->warn(false, sentence);
}

/* Each domain has a stack of its own, but regions have one. A pop without a push must not end a
 * region that the program began in another way. */
static int pop_in_domain(const struct text *domain)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (depth > DEPTH_LIMIT) {
        depth--;
        return UNTRACKED;
    }
    size_t place = depth;
    while (place > 0 && (ranges[place - 1].is_popped || ranges[place - 1].domain != domain))
        place--;
    if (place > 0)
        ranges[place - 1].is_popped = true;
    if (place > 0 && place < depth)
        warn_once(&warned, "NVTX ranges of different domains overlap; the outer one is recorded "
                           "as lasting until the inner one ends");
    for (; depth > 0 && ranges[depth - 1].is_popped; depth--)
        sink->end_region();
    return UNTRACKED;
}

static int push(const char *name)
{
    return push_named(NULL, name);
}

static int push_wide(const wchar_t *name)
{
    char text[MARKER_NAME_LIMIT];
    return push_named(NULL, texts_narrow(name, text));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in_domain(NULL, event);
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

/* Its name is somewhere in a payload of the program's own layout. */
static int push_payload(const struct text *domain)
{
    return push_in_domain(domain, NULL);
}

/* It stands in for each form of nvtxRangeStart, and reads none of their arguments. */
static nvtxRangeId_t start(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    warn_once(&warned, "ranges begun with nvtxRangeStart need not nest and are not recorded; "
                       "those of nvtxRangePush are");
    return 0;
}

#define HOOK(module, name, function)                                                          \
    {                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function) \
    }

static const struct hook {
    NvtxCallbackModule module;
    unsigned place;
    NvtxFunctionPointer function;
} hooks[] = {
    HOOK(CORE, RangePushA, push),
    HOOK(CORE, RangePushW, push_wide),
    HOOK(CORE, RangePushEx, push_event),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE, RangeStartA, start),
    HOOK(CORE, RangeStartW, start),
    HOOK(CORE, RangeStartEx, start),
    HOOK(CORE2, DomainRangePushEx, push_in_domain),
    HOOK(CORE2, DomainRangePop, pop_in_domain),
    HOOK(CORE2, DomainRangeStartEx, start),
    HOOK(CORE2, DomainCreateA, texts_intern),
    HOOK(CORE2, DomainCreateW, intern_wide),
    HOOK(CORE2, DomainRegisterStringA, register_string),
    HOOK(CORE2, DomainRegisterStringW, register_wide_string),
};

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (sink->options()->gpu == GPU_OFF || !callbacks || callbacks->struct_size < sizeof *callbacks)
        return 0;
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(hook->module, &table, &size) && hook->place < size &&
            table[hook->place])
            *table[hook->place] = hook->function;
    }
    return 1;
}

/* NCCL pushes some ranges in the plain way, and pops them with a payload. */
int InitializeInjectionNvtxExtension(const struct extension *extension)
{
    if (sink->options()->gpu == GPU_OFF || extension->module != MODULE_PAYLOAD ||
        !extension->segment_count || extension->segments->slot_count <= SLOT_POP_PAYLOAD)
        return 0;
    extension->segments->slots[SLOT_PUSH_PAYLOAD] = (intptr_t)push_payload;
    extension->segments->slots[SLOT_POP_PAYLOAD] = (intptr_t)pop_in_domain;
    return 1;
}
