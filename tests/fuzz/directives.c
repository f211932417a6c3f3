/* Any bytes as a script's header. */
#include "check/check.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not a shell's, so that no parser is started. */
    g_autoptr(GString) script = g_string_new("#!/usr/bin/python3\n#SBATCH ");
    g_string_append_len(script, (const char *)data, (gssize)size);
    g_autoptr(Target) target = target_new();
    g_auto(Scene) scene = {fuzz_site(), .target = target};
    g_autoptr(GPtrArray) remarks = check_script(
        &scene, &(Submission){"job.sh", script->str, script->len, WORDS(NULL), NULL, NULL});
    for (guint i = 0; i < remarks->len; i++) {
        g_autofree char *line = remark_format(remarks->pdata[i], "job.sh");
        g_assert_true(g_utf8_validate(line, -1, NULL) && !strpbrk(line, "\n\r\x1b"));
    }
    return 0;
}
