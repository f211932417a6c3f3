#include "lib/rpc/message.h"

#include "lib/base/error.h"
#include "lib/base/reader.h"

json_t *rpc_encode_request(const char *verb, json_t *args)
{
    return json_pack("{si ss so so*}", "format", RPC_FORMAT, "verb", verb, "args",
                     args ? args : json_object(), "in_portal",
                     reader_is_in_portal() ? json_true() : NULL);
}

json_t *rpc_encode_error(const GError *error)
{
    return json_pack("{so si}", "error", object_from_bytes(error->message), "code",
                     error->domain == TARN_ERROR ? error->code : TARN_ERROR_FAILED);
}

/* Some codes describe the caller's own side of a call. If the daemon got such a code from a further
 * call of its own, it is only a plain failure to this caller. */
static int local_code(int code)
{
    gboolean is_about_caller = code == TARN_ERROR_USAGE || code == TARN_ERROR_UNREACHABLE ||
                               code == TARN_ERROR_UNKNOWN_KEY;
    return is_about_caller ? TARN_ERROR_FAILED : code;
}

json_t *rpc_decode_reply(json_t *reply, const char *no_reply_message, GError **error)
{
    g_autoptr(json_t) owned = reply;
    if (!json_is_object(owned)) {
        error_set(error, "%s", no_reply_message);
        return NULL;
    }
    if (!json_object_get(owned, "error"))
        return g_steal_pointer(&owned);
    g_set_error_literal(error, TARN_ERROR, local_code((int)object_number(owned, "code")),
                        object_text(owned, "error"));
    return NULL;
}
