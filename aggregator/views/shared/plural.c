#include "aggregator/views/shared/plural.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

struct phrase plural_count(uint64_t count, const char *noun)
{
    int stem_length = (int)min_u64(strlen(noun), 80);
    const char *ending = "s";
    if (count == 1) {
        ending = "";
    } else if (fnmatch("*[!aeiou]y", noun, 0) == 0) {
        stem_length--;
        ending = "ies";
    } else if (fnmatch("*s", noun, 0) == 0 || fnmatch("*ch", noun, 0) == 0) {
        ending = "es";
    }
    struct phrase phrase;
    snprintf(phrase.words, sizeof phrase.words, "%llu %.*s%s", (unsigned long long)count,
             stem_length, noun, ending);
    return phrase;
}
