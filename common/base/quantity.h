/* Numbers, sizes and times as people type them. The locale plays no part. */
#ifndef RANKSKEW_QUANTITY_H
#define RANKSKEW_QUANTITY_H

#include "common/base/error.h"

/* "10", "0.5". */
bool quantity_parse_number(const char *text, double *number, struct error *error);

/* "1", "500k", "1.5M", "2G". Every prefix is a power of 1000. */
bool quantity_parse_count(const char *text, uint64_t *count, struct error *error);

/* "4096", "64k", "64M", "64 MiB", "1.5GB". Every prefix is a power of 1024. */
bool quantity_parse_size(const char *text, uint64_t *bytes, struct error *error);

/* "1.5s", "200ms", "50us", "2min", "1h". Only zero may go without a unit. */
bool quantity_parse_time(const char *text, int64_t *ns, struct error *error);

/* "50%", as a fraction. */
bool quantity_parse_percent(const char *text, double *fraction, struct error *error);

#endif
