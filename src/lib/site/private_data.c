#include "lib/site/private_data.h"

#include "lib/base/words.h"

#include <string.h>

gboolean site_hides(const Site *site, const char *what)
{
    const char *key = "PrivateData=";
    for (const char *const *line = words_of(site->extras); *line; line++) {
        if (!g_str_has_prefix(*line, key))
            continue;
        g_autofree char *value = g_ascii_strdown(*line + strlen(key), -1);
        return strstr(value, what) || strstr(value, "all");
    }
    return FALSE;
}
