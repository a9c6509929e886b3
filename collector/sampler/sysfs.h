/* Finds files under a directory of sysfs. */
#ifndef RANKSKEW_SYSFS_H
#define RANKSKEW_SYSFS_H

#include "common/base.h"

#include <glob.h>

/* The paths under `directory` that match `pattern`, for globfree. `directory` is no pattern. */
glob_t sysfs_find(const char *directory, const char *pattern);

bool sysfs_has(const char *directory, const char *pattern);

#endif
