/* This module reads the driver's Xid errors from the kernel's log. NVML tells of them only to a
 * process that holds it open, which would keep an administrator from resetting a GPU. */
#pragma once

#include "lib/base/faults.h"

typedef enum {
    XID_HARMLESS, /* It is a program's own fault, or the driver recovers from it. */
    XID_GPU,      /* The GPU needs a reset, which leaves the others alone. */
    XID_NODE,     /* The machine needs a reboot, or the error involves other GPUs. */
    XID_SWITCH,   /* An NVSwitch has failed. */
} XidScope;

typedef struct {
    guint64 sequence; /* the number of its record in the log */
    char address[sizeof "00000000:00:00.0"];
    guint code;
    XidScope scope;
    const char *meaning; /* "" if it is harmless */
} Xid;

/* Reads RECORD, which is a line of /dev/kmsg. Returns FALSE unless the kernel reports an Xid or an
 * SXid in it. */
gboolean xid_parse(const char *record, Xid *xid);

/* Returns an array of Xid, with those of the log that come after the record SEQUENCE. Returns NULL
 * if this process may not read the log. */
GArray *xid_list_after(guint64 sequence);

/* Adds a fault for each error that is not harmless, and that was logged since boot or the last
 * xid_dismiss(). */
void xid_check(GPtrArray *faults);

/* Forgives the errors so far of the GPU with BUS_ID. If that is NULL, it forgives those that drain
 * the whole node, so that lifting an unrelated drain does not put a failed GPU back in service. */
void xid_dismiss(const char *bus_id);
