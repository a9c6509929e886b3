#include "aggregator/page/shell.h"

#include "aggregator/util/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const unsigned char web_frame[], web_style[], web_shared[];

/* With no "<" in it, nothing in the document can end its element. */
static int add_escaped(const char *bytes, size_t length, void *page)
{
    for (const char *angle; (angle = memchr(bytes, '<', length)); bytes = angle + 1) {
        text_add_bytes(page, bytes, (size_t)(angle - bytes));
        text_add(page, "\\u003c");
        length -= (size_t)(angle - bytes) + 1;
    }
    text_add_bytes(page, bytes, length);
    return 0;
}

/* The frame ends before its first script, and leaves the body open. */
static void assemble(struct text *page, const unsigned char *view, const json_t *document)
{
    text_add(page, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"document\">",
             (const char *)web_frame, (const char *)web_style);
    json_dump_callback(document, add_escaped, page, JSON_COMPACT | JSON_REAL_PRECISION(15));
    text_add(page, "</script>\n<script type=\"module\">\n%s%s</script>\n", (const char *)web_shared,
             (const char *)view);
}

/* Closes the file. */
static bool put(FILE *file, const struct text *page)
{
    if (!file)
        return false;
    bool written = fwrite(page->data, 1, page->length, file) == page->length;
    return fclose(file) == 0 && written;
}

/* A signal waits until the draft is in place or gone. */
static sigset_t hold_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    /* A file size limit then gives an error that we can name. */
    signal(SIGXFSZ, SIG_IGN);
    return before;
}

static bool replace(const char *path, const struct text *page)
{
    char *target = realpath(path, NULL);
    char *draft = memory_format("%s.%d.draft", target ? target : path, (int)getpid());
    sigset_t signals = hold_signals();
    FILE *file = fopen(draft, "wxe");
    bool done = put(file, page) && rename(draft, target ? target : path) == 0;
    int cause = errno;
    if (file && !done)
        unlink(draft);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    free(draft);
    free(target);
    errno = cause;
    return done;
}

static bool is_hdf5(const char *path)
{
    char start[4] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return length == sizeof start && memcmp(start, "\x89HDF", sizeof start) == 0;
}

bool shell_write(const char *path, const unsigned char *view, const json_t *document,
                 struct error *error)
{
    struct stat status;
    bool is_stream = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (!is_stream && is_hdf5(path))
        return FAIL(error, "%s is an HDF5 file; name another file for the page", path);
    struct text page = {0};
    assemble(&page, view, document);
    bool done = is_stream ? put(fopen(path, "we"), &page) : replace(path, &page);
    done = done || FAIL(error, "cannot write %s: %s", path, strerror(errno));
    free(page.data);
    return done;
}
