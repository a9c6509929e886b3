/* A count with its noun in the right number. */
#ifndef RANKSKEW_PLURAL_H
#define RANKSKEW_PLURAL_H

#include "aggregator/util/text.h"

/* "1 job", "2 jobs", "2 more branches", "2 copies". `noun` is the singular, and has a regular
 * plural. */
struct phrase plural_count(uint64_t count, const char *noun);

#endif
