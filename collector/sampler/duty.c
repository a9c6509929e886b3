#include "collector/sampler/duty.h"

#include <stdio.h>

void duty_open(struct duty *duty, const struct sampler_context *context, const char *resource)
{
    const struct identity *identity = &context->journal->header->identity;
    char stand_in[128];
    snprintf(stand_in, sizeof stand_in, "%s stand-in", resource);
    *duty = (struct duty){.regular = election_create(identity, resource),
                          .stand_in = election_create(identity, stand_in)};
}

void duty_close(struct duty *duty)
{
    election_destroy(duty->regular);
    election_destroy(duty->stand_in);
}

/* A provisional process may be a wrapper, whose file is thrown away. So one of them stands in only
 * for as long as no true rank has come. */
static bool stand_in(struct duty *duty)
{
    bool vacant = election_try(duty->stand_in) && election_try(duty->regular);
    election_resign(duty->regular);
    return vacant;
}

bool duty_check(struct duty *duty, const struct sampler_context *context)
{
    const struct journal_header *header = context->journal->header;
    bool past_size_cap = atomic_load(&header->checkpoint_in_force);
    /* A takeover at the very end would give a series of one sample. */
    if (past_size_cap || (context->ending && !duty->held)) {
        election_resign(duty->regular);
        election_resign(duty->stand_in);
        duty->held = false;
    } else if (atomic_load(&header->provisional)) {
        duty->held = stand_in(duty);
    } else {
        duty->held = election_try(duty->regular);
        election_resign(duty->stand_in);
    }
    return duty->held;
}
