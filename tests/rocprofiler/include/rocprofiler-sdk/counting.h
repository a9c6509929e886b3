/* The stand-in's hardware counters. */
#ifndef STANDIN_COUNTING_H
#define STANDIN_COUNTING_H

#include <rocprofiler-sdk/basics.h>

/* Each shape has its own names and not the others'. */
#if STANDIN_SHAPE >= 100
#define standin_config rocprofiler_counter_config_id_t
#define standin_counter_record rocprofiler_counter_record_t
#define standin_dimension rocprofiler_counter_record_dimension_info_t
#define standin_create_config rocprofiler_create_counter_config
#define standin_destroy_config rocprofiler_destroy_counter_config
#else
#define standin_config rocprofiler_profile_config_id_t
#define standin_counter_record rocprofiler_record_counter_t
#define standin_dimension rocprofiler_record_dimension_info_t
#define standin_create_config rocprofiler_create_profile_config
#define standin_destroy_config rocprofiler_destroy_profile_config
#endif

#if STANDIN_SHAPE >= 5
#define standin_configure_counting rocprofiler_configure_device_counting_service
#define standin_sample rocprofiler_sample_device_counting_service
#else
#define standin_configure_counting rocprofiler_configure_agent_profile_counting_service
#define standin_sample rocprofiler_sample_agent_profile_counting_service
#endif

STANDIN_HANDLE(counter_id);
typedef uint64_t rocprofiler_counter_dimension_id_t;
typedef uint64_t rocprofiler_counter_instance_id_t;

typedef struct {
    uint64_t handle;
} standin_config;

typedef enum {
    ROCPROFILER_COUNTER_FLAG_NONE
} rocprofiler_counter_flag_t;

enum {
    ROCPROFILER_COUNTER_INFO_VERSION_0 = 1,
    ROCPROFILER_COUNTER_RECORD_VALUE = 2,
};

typedef struct {
    const char *name;
    const char *description;
    const char *expression;
    uint8_t is_constant : 1;
} rocprofiler_counter_info_v0_t;

typedef struct {
    const char *name;
    size_t instance_size;
    rocprofiler_counter_dimension_id_t id;
} standin_dimension;

typedef struct {
    rocprofiler_counter_instance_id_t id;
    double counter_value;
    rocprofiler_user_data_t user_data;
} standin_counter_record;

typedef rocprofiler_status_t (*standin_counters_callback)(rocprofiler_agent_id_t,
                                                          rocprofiler_counter_id_t *, size_t,
                                                          void *);
typedef rocprofiler_status_t (*standin_dimensions_callback)(rocprofiler_counter_id_t,
                                                            const standin_dimension *, size_t,
                                                            void *);
typedef rocprofiler_status_t (*standin_config_setter)(rocprofiler_context_id_t, standin_config);
typedef void (*standin_start_callback)(rocprofiler_context_id_t, rocprofiler_agent_id_t,
                                       standin_config_setter, void *);

rocprofiler_status_t
rocprofiler_iterate_agent_supported_counters(rocprofiler_agent_id_t agent,
                                             standin_counters_callback callback, void *data);
rocprofiler_status_t rocprofiler_query_counter_info(rocprofiler_counter_id_t id, int version,
                                                    void *info);
rocprofiler_status_t rocprofiler_iterate_counter_dimensions(rocprofiler_counter_id_t id,
                                                            standin_dimensions_callback callback,
                                                            void *data);
rocprofiler_status_t rocprofiler_query_record_counter_id(rocprofiler_counter_instance_id_t instance,
                                                         rocprofiler_counter_id_t *id);
rocprofiler_status_t
rocprofiler_query_record_dimension_position(rocprofiler_counter_instance_id_t instance,
                                            rocprofiler_counter_dimension_id_t dimension,
                                            size_t *position);

rocprofiler_status_t standin_create_config(rocprofiler_agent_id_t agent,
                                           rocprofiler_counter_id_t *ids, size_t count,
                                           standin_config *config);
rocprofiler_status_t standin_destroy_config(standin_config config);
rocprofiler_status_t standin_configure_counting(rocprofiler_context_id_t id,
                                                rocprofiler_buffer_id_t buffer,
                                                rocprofiler_agent_id_t agent,
                                                standin_start_callback callback, void *data);

#if STANDIN_SHAPE >= 6
rocprofiler_status_t standin_sample(rocprofiler_context_id_t id, rocprofiler_user_data_t tag,
                                    rocprofiler_counter_flag_t flags,
                                    standin_counter_record *records, size_t *count);
#else
rocprofiler_status_t standin_sample(rocprofiler_context_id_t id, rocprofiler_user_data_t tag,
                                    rocprofiler_counter_flag_t flags);
#endif

#endif
