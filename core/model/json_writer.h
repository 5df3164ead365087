/* Writes JSON straight into the arena. A writer that is all zero is ready. */
#pragma once

#include "base/base.h"

struct json_writer {
    bool is_indented; /* a member to a line; otherwise all is on one line */
    bool has_failed;
    bool needs_comma;
    bool is_after_name;
    int depth;
    char *text;
    size_t length;
    size_t capacity;
};

/* Names the next value, and returns the writer: json_write_integer(json_member(writer, "pid"), pid). */
struct json_writer *json_member(struct json_writer *writer, const char *name);

void json_begin_object(struct json_writer *writer);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer);
void json_end_array(struct json_writer *writer);

/* Any bytes: one that is not UTF-8 becomes \xNN. */
void json_write_text(struct json_writer *writer, const char *text);
void json_write_integer(struct json_writer *writer, int64_t value);
void json_write_unsigned(struct json_writer *writer, uint64_t value);
void json_write_address(struct json_writer *writer, uint64_t address);
void json_write_flag(struct json_writer *writer, bool value);

/* One that is not finite becomes the text "nan", "inf" or "-inf". */
void json_write_float(struct json_writer *writer, double value);

/* As seconds, to the microsecond, and never below 0. */
void json_write_seconds(struct json_writer *writer, int64_t nanoseconds);

/* A value that is JSON already, such as null. */
void json_write_raw(struct json_writer *writer, const char *json);

/* What has been written, or "" if memory ran out, here or before. */
const char *json_written(const struct json_writer *writer);
