/* How a tool and the stand-in find each other. */
#ifndef STANDIN_REGISTRATION_H
#define STANDIN_REGISTRATION_H

#include <rocprofiler-sdk/basics.h>

typedef struct {
#if STANDIN_SHAPE >= 100
    size_t size;
#endif
    const char *name;
} rocprofiler_client_id_t;

typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t);

typedef struct {
    size_t size;
    int (*initialize)(rocprofiler_client_finalize_t, void *);
    void (*finalize)(void *);
    void *tool_data;
} rocprofiler_tool_configure_result_t;

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version,
                                                           const char *runtime_version,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client_id);

/* -1 while the stand-in ends, 1 afterwards. */
rocprofiler_status_t rocprofiler_is_finalized(int *status);

#endif
