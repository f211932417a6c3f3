#include "lib/base/reader.h"

static gboolean in_portal;

gboolean reader_is_in_portal(void)
{
    return in_portal;
}

void reader_set_in_portal(gboolean is_in_portal)
{
    in_portal = is_in_portal;
}
