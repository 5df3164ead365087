/* A cause's page of the manual, and its entry for `cudiag explain`. Only the command refers to one, and its texts are
 * arrays and not pointers, so the linker leaves all of it out of the library. */
#pragma once

/* What the user saw. The manual is in this order. */
enum topic {
    TOPIC_START,
    TOPIC_MEMORY,
    TOPIC_FAULT,
    TOPIC_REJECTED,
    TOPIC_RANKS,
    TOPIC_DEATH,
    TOPIC_OTHER,
    TOPIC_COUNT
};

enum symptom {
    NO_SYMPTOM,
#define SYMPTOM(name, statuses, calls, meaning) name,
#include "causes/common/symptoms.def"
#undef SYMPTOM
    SYMPTOM_COUNT
};

/* The run that would show whether it is this cause. */
enum confirmation {
    CONFIRM_BY_RUN,
    CONFIRM_BY_DOCTOR,
    CONFIRM_BY_PINPOINT,
    CONFIRM_BY_CHECK,
    CONFIRM_BY_REPORT
};

struct cause_page {
    /* The page, in Markdown. */
    enum topic topic;
    char summary[128];  /* one sentence */
    char details[512];  /* what has happened, and what the message says of it */
    char fix[384];      /* what to do */
    char evidence[512]; /* how cudiag knows */

    /* The rest is for the output of a program that ran without cudiag. */
    int rank;              /* by our estimate of how common it is, from 1; with none it comes last */
    char how_to_tell[128]; /* from the other causes of a symptom */
    enum confirmation confirmation;
    enum symptom usual[SYMPTOM_COUNT]; /* those of which it is a usual cause */
    enum symptom rarer[SYMPTOM_COUNT];

    /* Phrases are in lower case, with | between them, and * for any text. */
    char decisive_phrases[640];   /* put it first, whatever the status is */
    char suggestive_phrases[256]; /* put it before the usual causes, if the status allows it */
    char usual_phrases[256];      /* put it among the usual causes, if the status allows it */
};
