/* One table as CSV. Every text is quoted, and none can be taken for a formula. */
#include "aggregator/export/slices.h"
#include "aggregator/util/progress.h"
#include "aggregator/util/text.h"

#include <math.h>
#include <string.h>

#define EVENTS_TABLE "events"

/* Spreadsheets skip leading blanks and controls, and some read the full-width signs as well. */
static bool looks_like_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    text += strspn(text, " ");
    bool found = *text && (unsigned char)*text < ' ';
    for (size_t index = 0; index < COUNT_OF(signs); index++)
        found |= strncmp(text, signs[index], strlen(signs[index])) == 0;
    return found;
}

static void print_text(FILE *stream, const char *text)
{
    if (!*text)
        return;
    fputs(looks_like_formula(text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', stream);
        putc_unlocked(*text, stream);
    }
    putc_unlocked('"', stream);
}

/* The columns that every kind of event has, up to the comma after them. */
static void print_event(const struct export_job *job, size_t row, uint32_t thread, const char *kind,
                        const struct slice *slice)
{
    const struct rank_row *rank = &job->summary->ranks.items[row];
    fprintf(job->stream, "%d,", rank->rank);
    print_text(job->stream, summary_host(job->summary, rank));
    fprintf(job->stream, ",%u,%s,", thread, kind);
    print_text(job->stream, summary_text(job->summary, slice->name));
    fprintf(job->stream, ",%lld,%lld,%d,", (long long)slice->start_ns,
            (long long)(slice->end_ns - slice->start_ns), !slice->unfinished);
}

static void print_call(const struct export_job *job, const struct timeline_call *call)
{
    FILE *stream = job->stream;
    fprintf(stream, "%u,%llu,%lld,%lld,", call->count, (unsigned long long)call->bytes,
            (long long)call->mpi_ns, (long long)call->wait_ns);
    print_text(stream, summary_text(job->summary, call->wait_pattern));
    fprintf(stream, call->late_rank >= 0 ? ",%d" : ",", call->late_rank);
    fprintf(stream, call->peer >= 0 ? ",%d,%d," : ",,,", call->peer, call->tag);
    if (call->site) {
        char *site = summary_describe_site(job->summary, call->site);
        print_text(stream, site);
        free(site);
    }
    fputc('\n', stream);
}

static bool is_selected(const struct export_job *job, const struct slice *slice)
{
    return selection_touches(&job->selection, slice->start_ns, slice->end_ns);
}

static void print_events(const struct export_job *job, size_t row)
{
    struct timeline_cursor cursor =
        timelinereader_seek_calls(job->reader, row, job->selection.from_ns, job->selection.to_ns);
    for (const struct timeline_call *call = NULL; (call = timelinereader_next(&cursor));) {
        struct slice slice = slices_of_call(call);
        if (!is_selected(job, &slice))
            continue;
        print_event(job, row, call->thread, slices_kind_name(slice.kind), &slice);
        print_call(job, call);
    }
    cursor = timelinereader_seek(job->reader, TIMELINE_SPANS, row);
    for (const struct timeline_span *span = NULL; (span = timelinereader_next(&cursor));) {
        struct slice slice = slices_of_span(&job->summary->ranks.items[row], span);
        if (!is_selected(job, &slice))
            continue;
        print_event(job, row, span->thread, slices_kind_name(slice.kind), &slice);
        fputs("1,,,,,,,,\n", job->stream);
    }
    cursor = timelinereader_seek(job->reader, TIMELINE_DEVICE, row);
    for (const struct timeline_device *work = NULL; (work = timelinereader_next(&cursor));) {
        struct slice slice = slices_of_device(work);
        if (!is_selected(job, &slice))
            continue;
        print_event(job, row, work->thread, slices_device_kind_name(work->kind), &slice);
        fprintf(job->stream, "%d,%llu,,,,,,,", !slice.unfinished, (unsigned long long)work->bytes);
        char *device = export_device_name(job->summary, work->device);
        print_text(job->stream, device);
        free(device);
        fputc('\n', job->stream);
    }
}

static int64_t integer_at(const struct h5_column *column, const char *row)
{
    const void *value = row + column->offset;
    switch (column->type) {
    case COLUMN_U8:
        return *(const uint8_t *)value;
    case COLUMN_U16:
        return *(const uint16_t *)value;
    case COLUMN_U32:
        return *(const uint32_t *)value;
    case COLUMN_I32:
        return *(const int32_t *)value;
    default:
        return *(const int64_t *)value;
    }
}

/* A table of job.h5, and the columns by which its rows are selected. Any of those may be NULL. */
struct table {
    const struct h5_layout *layout;
    const struct summary_table *small; /* NULL for one of the timeline */
    const struct h5_column *rank;
    const struct h5_column *start;
    const struct h5_column *duration;
    const struct h5_column *end;
    const struct h5_column *total_kind;
};

/* `wanted` is a list with a space after each name. */
static const struct h5_column *find_column(const struct h5_layout *layout, const char *wanted)
{
    for (size_t length = 0; (length = strcspn(wanted, " ")); wanted += length + 1) {
        for (const struct h5_column *column = layout->columns; column->name; column++) {
            if (strncmp(column->name, wanted, length) == 0 && !column->name[length])
                return column;
        }
    }
    return NULL;
}

/* Its layout is NULL if there is none of that name. `known` gets the names that there are. */
static struct table find_table(const char *name, struct text *known)
{
    struct table table = {0};
    for (size_t index = 0; index < TIMELINE_TABLE_COUNT; index++) {
        text_add(known, ", %s", timeline_layouts[index].name);
        if (strcmp(name, timeline_layouts[index].name) == 0)
            table.layout = &timeline_layouts[index];
    }
    for (const struct summary_table *small = summary_tables; small->layout.name; small++) {
        text_add(known, ", %s", small->layout.name);
        if (strcmp(name, small->layout.name) == 0)
            table = (struct table){.layout = &small->layout, .small = small};
    }
    if (!table.layout)
        return table;
    table.rank = find_column(table.layout, table.small ? "rank from waiter " : "rank to ");
    table.start = table.small ? NULL : find_column(table.layout, "start_ns send_ns time_ns ");
    table.duration = find_column(table.layout, "duration_ns ");
    table.end = find_column(table.layout, "receive_ns ");
    table.total_kind = strcmp(name, "totals") == 0 ? find_column(table.layout, "kind ") : NULL;
    return table;
}

static bool wants_events(const struct export_job *job)
{
    return !job->table || strcmp(job->table, EVENTS_TABLE) == 0;
}

bool csv_check_table(const struct export_job *job, struct error *error)
{
    if (wants_events(job))
        return true;
    struct text known = {0};
    struct table table = find_table(job->table, &known);
    bool exists = table.layout || FAIL(error, "there is no table '%.80s'; there are %s%s",
                                       job->table, EVENTS_TABLE, known.data);
    free(known.data);
    if (exists && job->selection.ranks && !table.rank)
        return FAIL(error, "the table '%s' is not by rank, so --ranks cannot narrow it",
                    job->table);
    if (exists && (job->selection.from_ns || job->selection.to_ns < INT64_MAX) && !table.start)
        return FAIL(error, "the table '%s' covers the whole job, so a time cannot narrow it",
                    job->table);
    return exists;
}

static void print_cell(const struct export_job *job, const struct table *table,
                       const struct h5_column *column, const char *row)
{
    if (column->type == COLUMN_F64) {
        double value = *(const double *)(row + column->offset);
        if (isfinite(value))
            fprintf(job->stream, "%.17g", value);
        return;
    }
    int64_t value = integer_at(column, row);
    if (column->unit && strcmp(column->unit, UNIT_NAME) == 0)
        print_text(job->stream, summary_text(job->summary, (name_id)value));
    else if (column == table->total_kind)
        fputs(summary_kind_name((enum total_kind)value), job->stream);
    else
        fprintf(job->stream, column->type == COLUMN_U64 ? "%llu" : "%lld", (long long)value);
}

static void print_row(const struct export_job *job, const struct table *table, const char *row)
{
    if (table->start) {
        int64_t start_ns = integer_at(table->start, row);
        int64_t end_ns = table->end ? integer_at(table->end, row) : start_ns;
        end_ns += table->duration ? integer_at(table->duration, row) : 0;
        if (!selection_touches(&job->selection, start_ns, end_ns))
            return;
    }
    for (const struct h5_column *column = table->layout->columns; column->name; column++) {
        print_cell(job, table, column, row);
        fputc(column[1].name ? ',' : '\n', job->stream);
    }
}

static void print_table(const struct export_job *job)
{
    struct text known = {0};
    struct table table = find_table(job->table, &known);
    free(known.data);
    if (!table.layout)
        return;
    for (const struct h5_column *column = table.layout->columns; column->name; column++)
        fprintf(job->stream, "%s%c", column->name, column[1].name ? ',' : '\n');
    const any_vector *rows = table.small ? tables_rows(job->summary, table.small) : NULL;
    for (size_t index = 0; rows && index < rows->count; index++) {
        const char *row = rows->items + index * table.layout->row_bytes;
        if (!table.rank ||
            selection_has_rank(&job->selection, (int32_t)integer_at(table.rank, row)))
            print_row(job, &table, row);
    }
    for (size_t rank = 0; !rows && rank < job->summary->ranks.count; rank++) {
        struct timeline_cursor cursor = timelinereader_seek(
            job->reader, (enum timeline_table)(table.layout - timeline_layouts), rank);
        bool taken = export_takes_rank(job, rank);
        for (const char *row = NULL; taken && (row = timelinereader_next(&cursor));)
            print_row(job, &table, row);
        progress_advance(1);
    }
}

bool csv_write(const struct export_job *job, struct error *error)
{
    (void)error;
    if (!wants_events(job)) {
        print_table(job);
        return true;
    }
    fputs("rank,host,thread,kind,name,start_ns,duration_ns,finished,count,bytes,mpi_ns,wait_ns,"
          "wait_pattern,late_rank,peer,tag,where\n",
          job->stream);
    for (size_t row = 0; row < job->summary->ranks.count; row++) {
        if (export_takes_rank(job, row))
            print_events(job, row);
        progress_advance(1);
    }
    return true;
}
