/* The 'guide' section. */
#include "base/text.h"
#include "base/words.h"
#include "site/sections.h"

#define ABOUT_MAX 4000
#define LINE_MAX_LENGTH 300
#define CONTACTS_MAX 20

static char *read_line(const Value *value, const char *example, Findings *findings)
{
    const char *text = field_text(value, example, findings);
    if (!text || text_is_line(text, LINE_MAX_LENGTH))
        return g_strdup(text);
    findings_add(findings, value->place,
                 "write one line of up to " G_STRINGIFY(LINE_MAX_LENGTH) " characters",
                 "this is too long, or has a control character");
    return NULL;
}

static void read_contacts(GPtrArray *contacts, const Value *value, Findings *findings)
{
    gboolean is_map = value && value->kind == VALUE_MAP;
    g_autoptr(GPtrArray) names = field_names(value, "contacts", CONTACTS_MAX, findings);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *title =
            is_map ? read_line(names->pdata[i], "Help desk", findings) : g_strdup("");
        g_autofree char *text = read_line(is_map ? value->items->pdata[i] : names->pdata[i],
                                          "help@example.org", findings);
        if (title && text)
            words_extend(contacts, WORDS(title, text));
    }
}

void sections_read_guide(GuidePolicy *guide, const Value *value, Findings *findings)
{
    static const Shape logo = {"the path of an SVG, PNG, JPEG, GIF or WebP file", "logo.svg",
                               "^[^\\x00-\\x1f]{1,999}\\.(?i:svg|png|jpe?g|gif|webp)\\z"};
    g_auto(Section) section = section_open(value, "'guide'", findings);
    guide->place = value ? value->place : (Place){0};
    const Value *about = section_get(&section, "about");
    guide->about = g_strdup(field_text(about, "The GPU cluster of our department.", findings));
    if (guide->about && !text_is_prose(guide->about, ABOUT_MAX))
        findings_add(findings, about->place,
                     "write up to " G_STRINGIFY(ABOUT_MAX) " characters, and put more in 'pages'",
                     "this is too long, or has a control character");
    guide->logo = field_shaped(section_get(&section, "logo"), &logo, findings);
    guide->pages = read_line(section_get(&section, "pages"), "guide", findings);
    read_contacts(guide->contacts, section_get(&section, "contacts"), findings);
}
