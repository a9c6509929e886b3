/* The ways in which a summary is shown. */
#ifndef RANKSKEW_VIEWS_H
#define RANKSKEW_VIEWS_H

#include "aggregator/present/terminal.h"
#include "aggregator/result/summary.h"

/* One screen at any rank count, unless `everything` is asked for. */
void report_print(const struct terminal *terminal, const struct summary *summary, bool everything);

void json_print(FILE *stream, const struct summary *summary);

/* sections.c: parts of those. Each prints at most `limit` items, and says how many it left out. */
void sections_heading(const struct terminal *terminal, const struct summary *summary);
void sections_findings(const struct terminal *terminal, const struct summary *summary,
                       size_t limit);
void sections_states(const struct terminal *terminal, const struct summary *summary, size_t limit);
void sections_notes(const struct terminal *terminal, const struct summary *summary, size_t limit);

#endif
