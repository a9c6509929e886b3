/* The rank's executable mappings, as seen from outside. Defines the modules that samples fall in.
 */
#ifndef RANKSKEW_CODEMAP_H
#define RANKSKEW_CODEMAP_H

#include "collector/sampler/sampler.h"

struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* in the file */
    uint64_t inode;
};

/* Starts as zeroes. */
struct codemap {
    struct code_mapping *mappings; /* the latest to be hit comes first; none overlap */
    size_t count;
    int64_t searched_ns; /* when an unknown address last led to a scan */
};

void codemap_clear(struct codemap *map);

/* Adds what /proc/PID/maps lists and the map does not have. */
void codemap_scan(struct codemap *map, const struct sampler_context *context);

/* Adds a mapping in place of those that it overlaps. */
void codemap_add(struct codemap *map, const struct code_range *range, const char *path);

/* Sees to it that the module that holds `address` is defined as of `time_ns`, if it is known. */
void codemap_cover(struct codemap *map, const struct sampler_context *context, uint64_t address,
                   int64_t time_ns);

#endif
