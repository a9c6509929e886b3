/* A string that grows, and the ways in which we put figures into words. It starts as {0}. */
#ifndef RANKSKEW_TEXT_H
#define RANKSKEW_TEXT_H

#include "aggregator/util/memory.h"

struct text {
    char *data;
    size_t length;
    size_t capacity;
};

typedef VECTOR(int32_t) rank_vector;

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Hands over the string, which is never NULL, and leaves the text empty. */
char *text_release(struct text *text);

/* The length of the UTF-8 character at `bytes`; 0 if there is none, or it is the zero byte. */
size_t text_decode(const char *bytes, size_t available, uint32_t *code);

/* What follows the last slash, or all of the path. */
const char *text_file_name(const char *path);

/* For sorting and searching a rank_vector. */
int text_compare_ranks(const void *left, const void *right);

/* Whether the first time reads as the longer one, in the digits that text_time shows. */
bool text_reads_longer(double first_ns, double second_ns);

/* Sorts the ranks, drops repeats, and returns them as "0-3,8". */
char *text_rank_list(rank_vector *ranks);

/* These return a phrase by value, so that it can be an argument: text_time(ns).words. */
struct phrase {
    char words[112];
};

/* "1.25 s", "310 ms", "4.20 us". */
struct phrase text_time(double ns);

/* "98916", "1.23e+09": at most 9 characters. */
struct phrase text_count(uint64_t number);

/* "1.50 GiB". */
struct phrase text_size(double bytes);

/* From a list as text_rank_list makes it: "rank 3", "ranks 0-3,8", "ranks 0,2,4,... (512 in all)".
 */
struct phrase text_ranks(const char *list);

#endif
