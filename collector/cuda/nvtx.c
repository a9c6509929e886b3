/* NVTX's pushed ranges as regions. Each library that uses NVTX has tables of functions for a tool
 * to fill. Doing that here needs no CUPTI, and so goes on when another tool holds it. */
#include "collector/gpu.h"
#include "collector/rank/markers.h"

#include <stdlib.h>
#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* What a push or a pop returns without a tool. */
#define UNTRACKED (-2)

enum {
    DEPTH_LIMIT = 2 * MARKER_DEPTH_LIMIT
};

/* The handle of a domain or of a registered string. Equal texts share one, which is never freed. */
struct text {
    struct text *next;
    char bytes[];
};

struct range {
    const struct text *domain;
    bool is_popped;
};

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

static const struct gpu_sink *const sink = &rankskew_private_gpu;
static _Thread_local struct range ranges[DEPTH_LIMIT];
static _Thread_local size_t depth;

/* Without a lock, because the child of a fork may use NVTX too. */
static const struct text *intern(const char *bytes)
{
    static struct text *_Atomic chains[1024]; /* each release publishes a text */
    size_t length = strnlen(bytes ? bytes : "", MARKER_NAME_LIMIT);
    struct text *_Atomic *chain = &chains[XXH3_64bits(bytes, length) % COUNT_OF(chains)];
    struct text *first = atomic_load(chain);
    for (const struct text *text = first; text; text = text->next) {
        if (strlen(text->bytes) == length && (!length || memcmp(text->bytes, bytes, length) == 0))
            return text;
    }
    struct text *text = calloc(1, sizeof *text + length + 1);
    if (!text)
        return NULL;
    if (length)
        memcpy(text->bytes, bytes, length);
    do
        text->next = first;
    while (!atomic_compare_exchange_weak(chain, &first, text));
    return text;
}

/* To UTF-8, whatever the locale. */
static const char *narrow(const wchar_t *wide, char text[MARKER_NAME_LIMIT])
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *end = text;
    for (; wide && *wide && end + 4 < text + MARKER_NAME_LIMIT; wide++) {
        uint32_t point = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *end++ = (char)(leads[more] | point >> 6 * more);
        while (more-- > 0)
            *end++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    *end = '\0';
    return text;
}

static const struct text *intern_wide(const wchar_t *wide)
{
    char text[MARKER_NAME_LIMIT];
    return intern(narrow(wide, text));
}

static const struct text *register_string(const struct text *domain, const char *bytes)
{
    (void)domain;
    return intern(bytes);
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
        return push_named(domain, narrow(event->message.unicode, text));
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
    return push_named(NULL, narrow(name, text));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in_domain(NULL, event);
}

static int pop(void)
{
    return pop_in_domain(NULL);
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
    HOOK(CORE2, DomainCreateA, intern),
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
