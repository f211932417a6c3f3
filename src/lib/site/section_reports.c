/* This file reads the 'reports' section. */
#include "lib/base/text.h"
#include "lib/site/sections.h"

#define PRICE_EXAMPLE "0.30 EUR"

static void read_electricity_price(ReportPolicy *reports, const Value *value, Findings *findings)
{
    const char *text = field_text(value, PRICE_EXAMPLE, findings);
    if (!text)
        return;
    reports->currency = sections_parse_price(text, "kwh", &reports->electricity_price);
    if (!reports->currency)
        findings_add(findings, value->place,
                     "write what one kWh costs like " PRICE_EXAMPLE " or $0.15",
                     "'%s' is not an amount with its currency", text);
}

void sections_read_reports(ReportPolicy *reports, const Value *value, Findings *findings)
{
    static const TextFormat email = {"an email address", "dean@example.org", NULL};
    g_auto(Section) section = section_open(value, "reports", "'reports'", findings);
    read_electricity_price(reports, section_get(&section, "electricity_price"), findings);
    field_formatted_list(section_get(&section, "mail_to"), &email, reports->mail_to, findings);
    reports->mails_leaders = section_flag(&section, "mail_leaders");
}
