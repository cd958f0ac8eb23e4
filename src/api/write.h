/* Writing in place. A write changes one array or tracer, which every handle and tree that names it then
 * shows. Other arrays over the same elements keep their values, unless the elements are the caller's. */
#ifndef LW_API_WRITE_H
#define LW_API_WRITE_H

#include "api/function.h"

/* Why a value cannot be written now, as the rest of a sentence about it; or NULL if it can. What is
 * written is traced if `recorded` says so. */
const char *write_refusal(value target, bool recorded);

/* Whether a stand-in has been written. It then stands for its latest value. */
static inline bool was_written(value v) { return v.traced && v.tracer->written; }

/* Readies the leaves at the places `written`, and changes no value. False if one overlaps another leaf. If
 * one cannot be written, it fails with the name that `c` has for it; or gives false if `c` is NULL. */
bool begin_writes(const call *c, int leaf_count, const value *leaves, int count, const int *written);

/* For a target whose data has been written. It never fails. */
void end_write(array *target);

/* Makes a tracer of the innermost trace stand for another of its shape and dtype. */
void write_traced(value target, value source);

/* The whole of a jit's call of `c->function`, for leaves that overlap. Each write shows in the others at
 * once, as it would without the jit. The function is traced for this call alone. */
value call_overlapping(const call *c, const bool *is_static);

/* For write_traced: brings the tracers that share the target's memory up to date with this node. */
void write_cluster(const tracer *target, node source);

#endif
