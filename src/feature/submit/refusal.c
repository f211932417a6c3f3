#include "feature/submit/refusal.h"

#include "feature/check/check.h"
#include "feature/check/cluster_context.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"

#include <string.h>

void refusal_explain_form(const Instance *instance, const SubmitRequest *request, GError **error)
{
    if (!reader_is_in_portal() || !error_is(*error, TARN_ERROR_FAILED))
        return;
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    if (!site)
        return;
    g_auto(CheckContext) context = cluster_context_of(instance, site);
    /* The check would name each option that it finds on a command line. */
    g_autofree char *options = words_quote(request->argv + 1);
    g_autofree char *script = g_strdup_printf("#!/bin/bash\n#SBATCH %s\ntrue\n", options);
    CheckInput input = {"-", script, strlen(script), WORDS(NULL), .env = request->env};
    g_autoptr(GPtrArray) findings = check_script(&context, &input);
    for (guint i = 0; i < findings->len; i++) {
        const CheckFinding *finding = findings->pdata[i];
        if (finding->severity != SEVERITY_ERROR)
            continue;
        g_clear_error(error);
        error_set(
            error,
            "%s. Change what you have chosen here, or ask for more on the page Limits or Requests",
            finding->message);
        return;
    }
}

void refusal_explain_script(const json_t *findings, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *remedy = object_text(finding, "remedy");
        if (g_str_equal(object_text(finding, "severity"), "error"))
            g_string_append_printf(text, "\nLine %u: %s%s%s", (guint)object_number(finding, "line"),
                                   object_text(finding, "message"), *remedy ? "; " : "", remedy);
    }
    if (!text->len || !error_is(*error, TARN_ERROR_FAILED))
        return;
    g_clear_error(error);
    error_set(error, "no job was submitted.%s", text->str);
}
