/* The bytes of a file or a pipe, decompressed where they are gzip's. */
#pragma once

#include "base/base.h"

struct byte_stream;

struct byte_stream *bytes_open(int descriptor);
void bytes_close(struct byte_stream *stream);

/* Fills `buffer`, even from a pipe, unless the stream ends or has a problem. Returns how much it got. */
size_t bytes_read(struct byte_stream *stream, char *buffer, size_t size);

/* NULL, or why the stream ended early. */
const char *bytes_problem(const struct byte_stream *stream);

/* NULL, or what to do about a file that starts as an archive does that can't be read here. */
const char *archive_advice(const char *start, size_t size);
