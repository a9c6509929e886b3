#include "aggregator/analyse/causes.h"

void causes_follow(struct analysis *analysis)
{
    struct slabs slabs = slabs_create(analysis->trace);
    struct blame *blame = blame_begin(analysis, &slabs);
    struct critical *critical = critical_begin(analysis, &slabs);
    while (slabs_next(&slabs)) {
        blame_take_slab(blame);
        critical_take_slab(critical);
    }
    usages_gather(&analysis->activities, analysis->trace->team);
    blame_finish(blame);
    critical_finish(critical);
    slabs_destroy(&slabs);
}
