/* All of the stand-in's interface but registration. */
#include <rocprofiler-sdk/counting.h>
#include <rocprofiler-sdk/tracing.h>
